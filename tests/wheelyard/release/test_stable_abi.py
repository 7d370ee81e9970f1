"""A project that keeps to torch's stable ABI is compiled once for all its minors."""

import zipfile

import pytest

from tests.support.extensions import MODULE, extension, paths
from tests.support.programs import wheelyard

pytestmark = pytest.mark.heavy

STABLE = """\
#include <Python.h>
#include <torch/csrc/inductor/aoti_torch/c/shim.h>
static PyObject* float32(PyObject*, PyObject*) {
  return PyLong_FromLong(aoti_torch_dtype_float32());
}
static PyMethodDef functions[] = {{"float32", float32, METH_NOARGS, nullptr}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_ops", nullptr, -1, functions};
PyMODINIT_FUNC PyInit__ops() { return PyModule_Create(&definition); }
"""
NOT_ONLY_STABLE = "#include <torch/csrc/inductor/aoti_torch/c/shim.h>\n" + MODULE
BODY = """
modules = [CppExtension("small._ops", ["ops.cpp"])]
more = dict(long_description="Small.", long_description_content_type="text/plain")
"""
MINORS = ["2.15.0", "2.16.0"]


def library(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(".so"))
        return archive.read(name)


def test_it_is_compiled_once_and_stamped_for_each_minor(tmp_path):
    project = extension(tmp_path / "project", BODY, {"ops.cpp": STABLE}, torch=MINORS)
    alone = wheelyard("build", "--only=torch-2.16", "--out=../alone", cwd=project)
    assert "the stable ABI, so the libraries of torch-2.15/cpu" in paths(alone.stdout)[0]
    assert alone.stderr.count("compiling") == 1
    assert "compiling" not in wheelyard("build", cwd=project).stderr

    older, newer = sorted(project.glob("dist/*/*/*.whl"))
    assert library(older) == library(newer)
    assert newer.read_bytes() == next(tmp_path.glob("alone/*/*/*.whl")).read_bytes()
    assert "it requires torch==2.16.*" in wheelyard("check", newer).stdout


@pytest.mark.slow
def test_one_call_of_the_cxx_api_ties_a_library_to_its_minor(tmp_path):
    project = extension(tmp_path, BODY, {"ops.cpp": NOT_ONLY_STABLE}, torch=MINORS)
    done = wheelyard("build", cwd=project)
    assert "stable ABI" not in done.stdout
    assert done.stderr.count("compiling") == 2
    refused = wheelyard("pypi", "--no-upload", "--no-test", cwd=project, expect=1)
    assert "does not keep to torch's stable ABI" in refused.stderr


def test_pypi_gets_one_wheel(tmp_path):
    project = extension(tmp_path, BODY, {"ops.cpp": STABLE}, torch=MINORS)
    wheelyard("pypi", "--no-upload", "--no-test", cwd=project)
    (wheel,) = project.glob("wheelhouse/small-1-*.whl")
    assert "it requires torch<2.17,>=2.15" in wheelyard("check", wheel).stdout


@pytest.mark.slow
def test_a_minor_below_the_floor_fails_alone_and_the_rest_are_tested_beside_their_own(tmp_path):
    body = f'assert torch.__version__ >= "2.15"\n{BODY}'
    test = 'python -c "import torch, small; assert small._ops.float32() == 6"'
    files = {"ops.cpp": STABLE}
    project = extension(tmp_path, body, files, torch=["2.2.1", *MINORS], test=test)
    done = wheelyard("release", cwd=project, expect=1)
    assert "2 built, 0 skipped, 1 failed" in done.stdout
    assert "the libraries of torch-2.15/cpu" in done.stdout
    assert all(f"testing beside torch {release}" in done.stderr for release in MINORS)
