"""What a backend asks for, what a build sees, and the Python axis. None of it needs a torch."""

import json
import textwrap
import zipfile

import pytest
from packaging.version import Version

from tests.support.programs import run, wheelyard
from tests.wheelyard.steps.compile.sample import glibc_minor, only_wheel, write_matrix
from wheelyard.matrix.plan import Selection, make_plan
from wheelyard.matrix.reading import load
from wheelyard.steps.compile.requirements import (
    TorchConflictError,
    hold_torch,
    initial,
)
from wheelyard.steps.compile.variables import cuda_variables, with_users
from wheelyard.toolchain import conda, recipes
from wheelyard.toolchain.pyproject import project_table

MODULE = """
#include <Python.h>
#include <sstream>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "plain"};
PyMODINIT_FUNC PyInit_plain() {
  std::ostringstream text;
  text << 42;
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddStringConstant(module, "answer", text.str().c_str());
  return module;
}
"""


def job(folder, **matrix):
    write_matrix(folder, **{"torch": "2.2", **matrix})
    return make_plan(load(folder / "matrix.yaml"), Selection()).jobs[0]


def plain_project(folder, options="", backend="", **matrix):
    """A C++ module for Python, with a backend of its own that wraps setuptools'."""
    files = {
        "plain.cc": MODULE,
        "backend.py": "from setuptools.build_meta import *\n" + textwrap.dedent(backend),
        "pyproject.toml": '[build-system]\nrequires = ["setuptools"]\n'
        'build-backend = "backend"\nbackend-path = ["."]\n',
        "setup.py": "from setuptools import Extension, setup\n"
        f"setup(name='plain', version='3', py_modules=[], {options}\n"
        "      ext_modules=[Extension('plain', ['plain.cc'], py_limited_api=True)])",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    write_matrix(folder, **{"torch": "2.2.1", "sdk": True, **matrix})
    return folder


@pytest.mark.parametrize(
    ("line", "release"),
    [
        ("torch", "2.2.0"),
        ("Torch >= 2.2.1", "2.2.1"),
        ("torch==2.2.2+cpu", "2.2.2"),
        ("torch==2.9; python_version < '3.9'", "2.2.0"),
        ("torch==2.9; python_full_version >= '3.11'", "2.2.0"),
        ("torch==2.9; platform_machine == 'aarch64'", "2.2.0"),
    ],
)
def test_torch_is_held_to_the_cells(line, release, tmp_path):
    releases, others = hold_torch(job(tmp_path), "3.10", [line, "torchgen"])
    assert (releases[0], others) == (Version(release), ["torchgen"])


@pytest.mark.parametrize("line", ["torch>=2.7", "torch==2.2.1+cu121", "torch<2.2"])
def test_a_conflicting_pin_is_named(line, tmp_path):
    with pytest.raises(TorchConflictError) as conflict:
        hold_torch(job(tmp_path), "3.10", [line])
    assert f"requires {line}, and this cell is torch 2.2" in str(conflict.value)


def test_a_torch_that_is_required_only_at_run_time_chooses_the_patch(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[project]\ndependencies = ["six", "torch==2.2.1"]')
    cell = job(tmp_path)
    releases, others = hold_torch(cell, "3.10", initial(cell, tmp_path))
    assert releases == [Version("2.2.1")]
    assert "six" not in others


def test_a_project_key_that_is_no_table_declares_nothing(tmp_path):
    (tmp_path / "pyproject.toml").write_text('project = "plain"')
    assert project_table(tmp_path) == {}


def test_architectures_reach_torch_and_cmake(tmp_path):
    cell = job(tmp_path, torch="2.9", variants="cu128", architectures=["12.0", "8.6", "90a"])
    env = cuda_variables(cell, tmp_path)
    assert env["TORCH_CUDA_ARCH_LIST"] == "8.6;9.0a;12.0+PTX"
    assert env["CUDAARCHS"] == "86-real;90a-real;120"


@pytest.mark.parametrize(
    ("name", "seen"),
    [("MAX_JOBS", "theirs"), ("CXXFLAGS", "-O2 -DNDEBUG theirs"), ("PYTHONPATH", "ours:theirs")],
)
def test_a_users_variable(name, seen, tmp_path):
    ours = {"MAX_JOBS": "ours", "PYTHONPATH": "ours"}
    assert with_users(job(tmp_path, env={name: "theirs"}), ours)[name] == seen


@pytest.mark.heavy
@pytest.mark.slow
def test_late_requirements_are_installed_and_a_late_pin_fails_only_its_cell(tmp_path):
    backend = """
        from setuptools import build_meta
        def get_requires_for_build_wheel(config_settings=None):
            return ["six", "torch<2.3"]
        def build_wheel(*arguments, **options):
            import idna, six
            return build_meta.build_wheel(*arguments, **options)
    """
    overrides = {"torch": "2.2", "build-requires": "idna"}
    plain_project(tmp_path, backend=backend, torch=["2.2.1", "2.16"], overrides=overrides)
    missing = wheelyard("plan", "--missing", "--format", "json", cwd=tmp_path)
    assert len(json.loads(missing.stdout)) == 2
    done = wheelyard("build", cwd=tmp_path, expect=1)
    assert "requires torch<2.3, and this cell is torch 2.16" in done.stdout
    assert only_wheel(tmp_path / "dist").name.startswith("plain-3+cpu.torch.2.2-")


@pytest.mark.heavy
def test_each_python_gets_a_portable_wheel(tmp_path):
    wheelyard("build", cwd=plain_project(tmp_path, python=["3.8", "3.11", "3.13"]))
    wheels = {wheel.name.split("-")[2]: wheel for wheel in tmp_path.glob("dist/*/*/*.whl")}
    assert sorted(wheels) == ["cp311", "cp38"]  # torch 2.2 has no 3.13
    assert all(glibc_minor(wheel) <= 28 for wheel in wheels.values())
    with zipfile.ZipFile(wheels["cp38"]) as archive:
        assert [name for name in archive.namelist() if ".so" in name] == ["plain.abi3.so"]
        archive.extractall(tmp_path / "installed")
    python = conda.environment(recipes.python("3.8")) / "bin/python"
    done = run(python, "-c", "import plain; print(plain.answer)", cwd=tmp_path / "installed")
    assert done.stdout == "42\n"


@pytest.mark.heavy
def test_an_abi3_wheel_is_built_once(tmp_path):
    abi3 = "options={'bdist_wheel': {'py_limited_api': 'cp311'}},"
    done = wheelyard("build", cwd=plain_project(tmp_path, abi3, python=["3.11", "3.12"]))
    assert "-cp311-abi3-" in only_wheel(tmp_path / "dist").name
    assert done.stderr.count("compiling") <= 1
