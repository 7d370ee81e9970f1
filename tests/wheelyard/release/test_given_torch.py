"""A cell whose torch is given by path or URL."""

import json
import zipfile

import pytest
from packaging.version import Version

from tests.support.extensions import evaluate, extension
from tests.support.mirror import HEADER, PYTHON
from tests.support.programs import NEW_TORCH, Venv, run, wheelyard
from tests.support.servers import serve_folder
from wheelyard.upstream.torch_wheel import find_torch_wheel

pytest_plugins = ["tests.support.maintainer"]
pytestmark = pytest.mark.heavy

ABI = "cp" + PYTHON.replace(".", "")


@pytest.fixture
def nightly(builder):
    """Gives a small torch of some day, which no index lists."""
    for tool in ("setuptools", "packaging", "wheel"):
        builder.mirror.add_wheel(tool, "999")

    def nightly(day, header=""):
        version = f"2.30.0.dev{day}+cpu"
        files = {f"torch/{HEADER}": header or version, "torch/version.py": "cuda = None"}
        tag = f"{ABI}-{ABI}-manylinux_2_28_x86_64"
        return builder.mirror.add_wheel("torch", version, index="nightly", tag=tag, files=files)

    return nightly


def entry(location, variant="cpu"):
    return f"include: {{torch: nightly, variant: {variant}, wheels: '{location}'}}"


def headers_seen(builder):
    wheel = max((builder.project / "dist/torch-nightly").rglob("*.whl"))
    with zipfile.ZipFile(wheel) as archive:
        return json.loads(archive.read("seen.json"))["headers"]


@pytest.mark.slow
def test_each_user_gets_the_wheel_of_their_own_nightly(builder, nightly, tmp_path):
    builder.write_project(requires=["torch>=2.9"], dependencies=["torch>=2.9"])
    first, second = nightly(1), nightly(2)
    builder.write_matrix(entry(first))
    builder("release")
    builder.write_matrix(entry(f"{builder.mirror.url}/nightly/torch/{second.name}"))
    assert "no upstream has" not in builder("release").stderr
    assert headers_seen(builder) == ["2.30.0.dev2+cpu"]
    assert builder.wheels("site/torch-2.9") == ["tiny-1.0+cpu.torch.2.9-py3-none-any.whl"]

    user = Venv.create(tmp_path / "user", "pip", first)
    with serve_folder(builder.project / "site") as url:
        done = run(user.bin("pip"), "install", "-i", f"{url}/torch-nightly/cpu/", "tiny")
        builder("verify", url)
    assert done.stdout.endswith("installed tiny-1.0+cpu.torch.2.30.0.dev1.nightly\n")

    refused = builder("publish", "dist/torch-nightly", "--index=torch-2.30/cpu", expect=2)
    assert "is labelled for torch-nightly/cpu" in refused.stderr


@pytest.mark.slow
def test_a_file_that_changes_under_its_name_is_built_against_again(builder, nightly):
    for header in ("first", "second"):
        builder.write_matrix(entry(nightly(1, header)))
        builder("build", "--only=torch-nightly")
        assert headers_seen(builder) == [header]


def test_an_absent_file_fails_its_cell_alone(builder, nightly):
    torch = nightly(1)
    torch.unlink()
    builder.write_matrix(entry(torch))
    summary = builder("build", expect=1).stdout
    assert "put the wheel there" in summary
    assert "1 built, 0 skipped, 1 failed" in summary


@pytest.mark.slow
def test_a_real_extension_against_a_real_torch_by_url(tmp_path):
    torch = find_torch_wheel(Version(NEW_TORCH), "linux-x86_64", python=PYTHON).link.url
    cells = [{"torch": "acme", "variant": variant, "wheels": torch} for variant in ("cpu", "cu130")]
    cells[1]["torch"] = "wrong"
    project = extension(tmp_path, include=cells)

    wheelyard("release", "--only=torch-acme", cwd=project)
    (wheel,) = (project / "dist").rglob("*.whl")
    assert wheel.name.startswith(f"small-1+cpu.torch.{NEW_TORCH}.acme-")
    assert evaluate(wheel, "ops.has_threads()") == "True"
    assert "is not an official one" in wheelyard("check", wheel).stdout

    refused = wheelyard("build", "--only=torch-wrong", cwd=project, expect=1)
    assert "was built for cu132, not for cu130" in refused.stdout

    source = (project / "ops.cpp").read_text()
    (project / "ops.cpp").write_text(source.replace("get_num_threads", "get_no_threads"))
    refused = wheelyard("build", "--only=torch-acme", cwd=project, expect=1)
    assert f"which neither torch {NEW_TORCH} nor the wheel defines" in refused.stdout
