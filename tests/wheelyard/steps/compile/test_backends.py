"""Each kind of project is released as it stands, installed and called."""

import os

import pytest

from tests.support.marks import slow
from tests.support.programs import NEW_TORCH, OLD_TORCH, wheelyard
from tests.wheelyard.steps.compile.sample import (
    glibc_minor,
    only_wheel,
    sample,
    scaled,
    write_matrix,
)
from wheelyard.core.cell import Minor

pytestmark = pytest.mark.heavy

CUDA = {OLD_TORCH: "cu121", NEW_TORCH: "cu132"}  # what PyPI's wheel is


@pytest.fixture
def host_nvcc(tmp_path, monkeypatch):
    """A toolkit that any project would find, even on a machine that has none."""
    nvcc = tmp_path / "cuda/bin/nvcc"
    nvcc.parent.mkdir(parents=True)
    nvcc.write_text("#!/bin/sh\nexit 1\n")
    nvcc.chmod(0o755)
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "cuda"))
    monkeypatch.setenv("PATH", str(nvcc.parent), prepend=os.pathsep)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def leave_an_earlier_build(project):
    for name in ("build/CMakeCache.txt", "build/lib/tiny/old_op.so", "tiny/stale_op.so"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text("from another torch")


@pytest.mark.parametrize(
    ("kind", "torch", "options", "answer"),
    [
        (
            "setuptools",
            OLD_TORCH,
            {"env": {"TINY_FACTOR": 5}, "overrides": {"torch": 2.2, "env": {"TINY_FACTOR": 3}}},
            63,
        ),
        slow("cmake", NEW_TORCH, {}, 42),
        slow("scikit-build-core", OLD_TORCH, {}, 42),
        slow("scikit-build-core", NEW_TORCH, {"sdk": True}, 42),
    ],
    ids=["setuptools", "cmake", "scikit-build-core", "sdk"],
)
@pytest.mark.usefixtures("host_nvcc")
def test_a_project_is_released_unchanged(kind, torch, options, answer, tmp_path):
    nowhere = {"upstream": {"pypi": os.environ["WHEELYARD_PYTORCH_URL"]}}
    project = sample(kind, tmp_path / "project", torch=torch, index=nowhere, **options)
    leave_an_earlier_build(project)
    before = contents(project)

    places = ["--out", tmp_path / "dist", "--to", tmp_path / "site"]
    done = wheelyard("release", "--no-test", *places, cwd=project)

    assert contents(project) == before
    assert "Warning" not in done.stderr
    wheel, minor = only_wheel(tmp_path / "site"), Minor.of(torch)
    assert wheel.name.startswith(f"tiny-1.2+cpu.torch.{minor}-")
    assert glibc_minor(wheel) <= 28
    index = (tmp_path / f"site/torch-{minor}/cpu").as_uri()
    assert scaled(torch, tmp_path / "installed", "--default-index", index, "tiny") == answer
    assert "the index has tiny" in wheelyard("plan", "--missing", *places[2:], cwd=project).stdout


def built_twice(kind, tmp_path, env=None, **matrix):
    """The second build takes neither a wheel nor an object from the cache."""
    wheels = []
    for name, afresh in {"one": {}, "a longer name": {"CCACHE_RECACHE": 1}}.items():
        project = sample(kind, tmp_path / name, env=(env or {}) | afresh, **matrix)
        wheelyard("build", cwd=project)
        wheels.append(only_wheel(project / "dist"))
    return wheels


@pytest.mark.parametrize("kind", ["setuptools", slow("cmake"), slow("scikit-build-core")])
@pytest.mark.slow
def test_two_folders_give_the_same_bytes(kind, tmp_path):
    first, second = built_twice(kind, tmp_path, {"TINY_FACTOR": 3}, torch=OLD_TORCH)
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "torch", "sdk"),
    [
        ("setuptools", OLD_TORCH, False),
        ("setuptools", NEW_TORCH, False),
        ("cmake", OLD_TORCH, False),
        ("scikit-build-core", NEW_TORCH, True),
    ],
)
def test_a_cuda_cell_is_reproducible_and_runs_on_the_cpu(kind, torch, sdk, tmp_path):
    matrix = {"torch": torch, "variants": CUDA[torch], "architectures": 80, "sdk": sdk}
    first, second = built_twice(kind, tmp_path, **matrix)
    assert "device code for" in wheelyard("check", first).stdout
    assert glibc_minor(first) <= 28
    assert scaled(torch, tmp_path / "installed", first) == 42
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.slow
def test_a_toolkit_that_only_pypi_has_builds_a_project_with_atens_cuda_headers(tmp_path):
    matrix = {"torch": NEW_TORCH, "variants": "cu135", "architectures": 80, "torch_from": "pypi"}
    project = sample("setuptools", tmp_path / "project", **matrix)
    wheelyard("build", cwd=project)
    assert "CUDA 13.5 device code" in wheelyard("check", project / "dist").stdout
    assert scaled(NEW_TORCH, tmp_path / "installed", only_wheel(project / "dist")) == 42


@pytest.mark.slow
def test_another_python_builds_and_tests_against_its_own_torch(tmp_path):
    project = sample("setuptools", tmp_path)
    call = "python -c 'import tiny, torch; assert tiny.scale(torch.tensor(21.0)) == 42'"
    write_matrix(project, torch=OLD_TORCH, python="3.10", test=call)
    wheelyard("build", cwd=project)
    wheelyard("test", cwd=project)
    assert "-cp310-cp310-" in only_wheel(project / "dist").name
    assert glibc_minor(only_wheel(project / "dist")) <= 28
