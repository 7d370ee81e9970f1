"""Arm's wheels, built and tested on x86_64."""

import json
import re
import zipfile

import pytest

from tests.support.extensions import CUDA, FOR_CPU, FOR_CUDA, extension, set_matrix
from tests.support.mirror import PYTHON
from tests.support.programs import GRAPHBOLT_NEEDS, REPO, Venv, run, wheelyard
from tests.support.servers import serve_folder
from tests.wheelyard.steps.compile.sample import glibc_minor, only_wheel, sample
from wheelyard.toolchain.arm import Arm
from wheelyard.toolchain.log import Log

pytest_plugins = ["tests.support.maintainer"]

ARM = "--platform=linux-aarch64"
PLATFORMS = {"platforms": ["linux-x86_64", "linux-aarch64"]}
SMALL_TORCH = "2.6.0"  # for Arm it has no CUDA
# std::filesystem came after GCC 8's shared library, and must be linked statically.
NEWER_LIBRARY = """
#include <filesystem>
#include <torch/extension.h>
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("stem", [](std::string path) { return std::filesystem::path(path).stem().string(); });
  m.def("twice", [](at::Tensor t) { TORCH_CHECK(t.dim() == 1, "not ", t.dim()); return t * 2; });
}
"""
TRIES_IT = """\
python - <<'END'
import platform, torch
from small import _ops
assert (platform.machine(), _ops.stem("a/b.c")) == ("aarch64", "b")
assert _ops.twice(torch.ones(2)).tolist() == [2, 2]
try:
    _ops.twice(torch.ones(2, 2))
except RuntimeError as error:
    assert "not 2" in str(error)
else:
    raise SystemExit("no error")
END
"""


@pytest.mark.heavy
def test_a_setuptools_project_is_cross_compiled(tmp_path):
    body = f'import platform; assert platform.machine() == "aarch64"\n{FOR_CPU}'
    wheelyard("build", ARM, cwd=extension(tmp_path, body, torch=SMALL_TORCH, **PLATFORMS))
    wheel = only_wheel(tmp_path / "dist")
    assert (wheel.name.endswith("_aarch64.whl"), glibc_minor(wheel) <= 28) == (True, True)
    with zipfile.ZipFile(wheel) as archive:
        assert any(name.endswith("-aarch64-linux-gnu.so") for name in archive.namelist())


@pytest.mark.heavy
def test_a_library_from_this_machines_compiler_is_refused(tmp_path):
    body = 'import os; os.environ.update(PATH="/usr/bin", CC="cc", LDSHARED="cc -shared")\n'
    body += 'from setuptools import Extension; modules = [Extension("small.plain", ["plain.c"])]'
    setup = f'{body}\nfrom setuptools import setup; setup(name="small", ext_modules=modules)'
    files = {"plain.c": "int answer = 42;", "setup.py": setup}
    project = extension(tmp_path, files=files, torch=SMALL_TORCH, **PLATFORMS)
    assert "is not for linux-aarch64" in wheelyard("build", ARM, cwd=project, expect=1).stdout


@pytest.mark.slow
def test_new_parts_of_the_standard_library_and_exceptions_work(tmp_path):
    files = {"ops.cpp": NEWER_LIBRARY}
    project = extension(tmp_path, files=files, torch=SMALL_TORCH, test=TRIES_IT, **PLATFORMS)
    wheelyard("release", ARM, cwd=project)
    assert glibc_minor(only_wheel(project / "site")) <= 28


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["setuptools", "scikit-build-core"])
def test_cuda_13_is_cross_compiled(backend, tmp_path):
    if backend == "setuptools":
        extension(tmp_path, FOR_CUDA, **CUDA, **PLATFORMS)
    else:
        sample(backend, tmp_path, torch="2.16", **CUDA | {"variants": "cu130"}, **PLATFORMS)
    wheelyard("build", ARM, cwd=tmp_path)
    report = wheelyard("check", tmp_path / "dist").stdout
    assert "aarch64.whl: ok" in report
    assert re.search(r"CUDA 13\.[02] device code for", report)


@pytest.mark.slow
def test_graphbolt_samples_as_on_x86_64(tmp_path):
    smoke = 'python "$WHEELYARD_PROJECT/../ci/smoke.py"'
    options = {"project": str(REPO / "python"), "sdk": True, "test": smoke}
    set_matrix(tmp_path, torch=SMALL_TORCH, **options, **PLATFORMS)
    wheelyard("build", "--platform=all", cwd=tmp_path)
    assert "1 passed" in wheelyard("test", ARM, cwd=tmp_path).stdout

    log = Log(tmp_path / "log")
    emulated = Arm().environment(tmp_path / "arm", PYTHON, log)
    emulated.install(["pip", f"torch=={SMALL_TORCH}", *GRAPHBOLT_NEEDS], log)
    native = Venv.create(tmp_path / "x86", "pip", f"torch=={SMALL_TORCH}", *GRAPHBOLT_NEEDS)
    samples = []
    with serve_folder(tmp_path / "site") as url:
        wheelyard("publish", "dist", "--url", url, cwd=tmp_path)
        for python in (emulated.python, native.python):
            run(python, "-m", "pip", "install", "-i", f"{url}/torch-2.6/cpu/", "graphbolt")
            printed = run(python, REPO / "tests/graphbolt/samples.py", cwd=tmp_path).stdout
            samples.append(json.loads(printed))
    assert samples[0] == samples[1]


@pytest.mark.heavy
def test_what_cannot_be_cross_compiled_is_left_to_its_own_runner(builder):
    builder.write_matrix("platforms: [amd64, arm64]", "overrides: {platform: arm64, sdk: false}")
    why = "left to a linux-aarch64 runner: its build needs a real torch"
    for command in ("build", "test"):
        assert why in builder(command, ARM, expect=1).stderr
    summary = builder("release", "--platform=all", "--no-test").stdout
    assert why in summary
    assert "1 built, 1 skipped, 0 failed" in summary


@pytest.mark.lengthy
def test_a_wheel_that_cannot_be_run_is_untested(maintainer):
    """The mirror has no qemu."""
    maintainer.write_matrix("platforms: arm64")
    wheel = maintainer.has_built()
    summary = maintainer("test", ARM, expect=1).stdout
    assert summary.startswith("untested  torch-2.9/cpu")
    assert "0 passed, 0 skipped, 0 failed, 1 untested" in summary
    assert wheel.exists()
