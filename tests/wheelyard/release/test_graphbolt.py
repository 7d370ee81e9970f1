"""From matrix.yaml to `pip install -i`, with the real package, an installed tool and MinIO."""

import json
import os
from dataclasses import dataclass
from functools import partial

import pytest

from tests.support.installers import POETRY, program, without_own_settings
from tests.support.marks import slow
from tests.support.programs import (
    GRAPHBOLT_NEEDS,
    NEW_TORCH,
    OLD_TORCH,
    PYPI_AS_OF,
    REPO,
    UV,
    Venv,
    run,
    wheelyard,
)
from tests.support.projects import commit, copy_of
from tests.support.s3 import Bucket, public_bucket
from wheelyard.core.cell import Minor

pytestmark = pytest.mark.heavy

OLD, NEW = (f"torch-{Minor.of(release)}/cpu" for release in (OLD_TORCH, NEW_TORCH))
VERSION = "0.1.0+cpu.torch.2.2"
CELLS = [OLD, "torch-2.15/cpu", NEW]
ONLY = ["--matrix", REPO / "matrix.yaml", *(f"--only={cell}" for cell in CELLS)]


@dataclass
class Release:
    bucket: Bucket
    tool: Venv

    def run(self):
        return run(
            self.tool.bin("wheelyard"),
            *["release", *ONLY, "--to", self.bucket.to, "--url", self.bucket.url, "--no-test"],
            cwd=self.tool.path,
            env={"AWS_ENDPOINT_URL": self.bucket.endpoint},
        )

    def objects(self):
        listed = self.bucket.client.list_objects_v2(Bucket=self.bucket.name)["Contents"]
        return {item["Key"]: (item["ETag"], item["LastModified"]) for item in listed}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    names = ["pyproject.toml", "README.md", "LICENSE", ".gitignore", "build", "index_gen"]
    folder = copy_of(tmp_path_factory.mktemp("checkout"), *names)
    commit(folder)
    return folder


@pytest.fixture(scope="module")
def released(minio, checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tool")
    run(UV, "build", "--exclude-newer", PYPI_AS_OF, "--out-dir", folder, checkout)
    release = Release(public_bucket(minio), Venv.create(folder / "venv", *folder.glob("*.whl")))
    release.output = release.run().stdout
    return release


def assert_samples(venv, cell):
    run(venv.python, REPO / "ci/smoke.py")
    listed = json.loads(run(UV, "pip", "list", "--format=json", "-p", venv.python).stdout)
    minor = cell.removeprefix("torch-").removesuffix("/cpu")
    assert {"name": "graphbolt", "version": f"0.1.0+cpu.torch.{minor}"} in listed


def test_a_release_gives_one_portable_wheel_a_cell_and_says_how_to_install(released):
    wheels = [key for key in released.objects() if key.endswith(".whl")]
    assert sorted(key.rpartition("/")[0] for key in wheels) == sorted(f"wheels/{c}" for c in CELLS)
    assert all(key.endswith("-py3-none-manylinux_2_24_x86_64.whl") for key in wheels)
    for cell in CELLS:
        # With no links upstream, the index lacks NumPy and PyYAML, so PyPI must supply them.
        pin = f"graphbolt==0.1.0+cpu.{cell.partition('/')[0].replace('-', '.')}"
        assert (
            f"pip install --extra-index-url {released.bucket.url}{cell}/ {pin}" in released.output
        )
        assert (released.tool.path / "dist" / cell / "build-linux-x86_64.log").read_text()


def test_the_same_release_again_builds_nothing_and_writes_nothing(released):
    before = released.objects()
    again = released.run()
    assert "0 built, 3 skipped, 0 failed" in again.stdout
    assert "compiling" not in again.stderr
    assert released.objects() == before


@pytest.mark.slow
def test_the_tool_installed_from_git_releases_too(checkout, bucket, tmp_path):
    release = Release(bucket, Venv.create(tmp_path, f"git+file://{checkout}"))
    assert "3 built, 0 skipped, 0 failed" in release.run().stdout
    assert sum(key.endswith(".whl") for key in release.objects()) == 3


@pytest.mark.parametrize(("torch", "cell"), [(OLD_TORCH, OLD), slow(NEW_TORCH, NEW)])
def test_pip_installs_the_right_wheel_beside_a_real_torch(released, tmp_path, torch, cell):
    venv = Venv.create(tmp_path, f"torch=={torch}", "pip", *GRAPHBOLT_NEEDS)
    run(venv.bin("pip"), "install", "-i", f"{released.bucket.url}{cell}/", "graphbolt")
    assert_samples(venv, cell)


@pytest.mark.parametrize(
    ("tool", "page"),
    [
        ("pip", "repo.html"),
        ("uv", ""),
        ("poetry", ""),
        slow("uv", "repo.html"),
        slow("poetry", "repo.html"),
        slow("poetry-1.8", ""),
        slow("poetry-1.8", "repo.html"),
    ],
)
def test_each_installer_takes_it_from_the_bucket(released, tmp_path, monkeypatch, tool, page):
    venv, url = (
        Venv.create(tmp_path / ".venv", f"torch=={OLD_TORCH}", *GRAPHBOLT_NEEDS),
        f"{released.bucket.url}{OLD}/",
    )
    without_own_settings(monkeypatch, venv)
    source = ["-f", url + page] if page else ["-i", url]
    if tool == "pip":
        run(program(tool), "--python", venv.python, "install", *source, f"graphbolt=={VERSION}")
    elif tool == "uv":
        venv.install(*source, f"graphbolt=={VERSION}")
    else:
        (tmp_path / "pyproject.toml").write_text(f'{POETRY}torch = "{OLD_TORCH}"\n')
        poetry = partial(run, program(tool), cwd=tmp_path)
        poetry("source", "add", "--priority=explicit", "wheels", url + page)
        poetry("add", "--source", "wheels", "graphbolt")
    assert_samples(venv, OLD)


@pytest.mark.slow
def test_a_cuda_wheel_passes_its_test_with_no_gpu_and_is_the_same_from_any_folder(tmp_path):
    """Compiled twice: the second build shares no object with the first."""
    cell, contents = NEW.replace("cpu", "cu132"), []
    for place, env in [("a", ""), ("another/place", "env: {CCACHE_RECACHE: 1}")]:
        folder = copy_of(tmp_path / place, "python", "csrc", "ci", "LICENSE", "matrix.yaml")
        with (folder / "matrix.yaml").open("a") as file:
            file.write(f"architectures: [90]\n{env}\n")
        wheelyard("build", "--only", cell, cwd=folder, umask=0o077 if env else 0o022)
        contents += [wheel.read_bytes() for wheel in (folder / "dist" / cell).glob("*.whl")]
    assert len(contents) == 2
    assert contents[0] == contents[1]
    tested = wheelyard("test", "--only", cell, cwd=folder, env={"PATH": os.defpath})
    assert "1 passed" in tested.stdout
