"""Pythons share an object when it would be the same, and only then."""

import os
import zipfile

import pytest

from tests.support.extensions import CUDA, FOR_CUDA, KERNEL, extension, paths
from tests.support.programs import wheelyard
from tests.wheelyard.steps.compile.sample import only_wheel

pytestmark = pytest.mark.heavy

WITHOUT_NINJA = "\nBuildExtension = BuildExtension.with_options(use_ninja=False)"


def new(code):
    """Code that no earlier run has left in the cache."""
    return f"{code}\nint run_{os.urandom(8).hex()};\n"


def library(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return b"".join(archive.read(name) for name in archive.namelist() if name.endswith(".so"))


@pytest.mark.parametrize("more", ["", pytest.param(WITHOUT_NINJA, marks=pytest.mark.slow)])
def test_files_that_see_no_python_are_compiled_once(tmp_path, more):
    files = {
        "kernel.cu": new(KERNEL),
        "plain.cpp": new(""),
        "version.cu": new('#include <Python.h>\nconst char* version = "for " PY_VERSION;'),
    }
    body = FOR_CUDA.replace('"kernel.cu"', '"kernel.cu", "plain.cpp", "version.cu"') + more
    project = extension(tmp_path, body, files, python=["3.11", "3.12"], **CUDA)
    (project / "ops.cpp").write_text(new((project / "ops.cpp").read_text()))
    assert "objects: 6 compiled, 2 reused" in paths(wheelyard("build", cwd=project).stdout)[0]
    for python in (11, 12):
        (wheel,) = project.glob(f"dist/*/*/*-cp3{python}-*.whl")
        assert f"for 3.{python}.".encode() in library(wheel)


@pytest.mark.slow
def test_a_macro_that_only_the_hosts_pass_reads_is_not_missed(tmp_path):
    kernel = new(f"{KERNEL}#ifndef __CUDA_ARCH__\nconst char* word = WORD;\n#endif")
    for word in ("first_word", "second_word"):
        macros = [("WORD", f'"{word}"')]
        body = FOR_CUDA.replace("])]", f"], define_macros={macros})]") + WITHOUT_NINJA
        project = extension(tmp_path / word, body, {"kernel.cu": kernel}, **CUDA)
        wheelyard("build", cwd=project)
        assert word.encode() in library(only_wheel(project / "dist"))


def test_what_the_command_line_does_not_show_is_not_missed(tmp_path):
    """A header that has appeared, nvcc's environment, and a .cpp file that is given to nvcc."""
    plain = new('#if __has_include("extra.h")\nconst char* extra = "has_extra";\n#endif')
    by_nvcc = """
import os, subprocess
os.environ["NVCC_APPEND_FLAGS"] += " -DSECOND={word}_2"
os.environ["NVCC_APPEND_FLAGS"] += " -Xcompiler=-fmacro-prefix-map=by_nvcc={word}_3"
if not os.path.exists("by_nvcc.o"):
    subprocess.check_call("nvcc -Xcompiler=-fPIC -c by_nvcc.cpp -DFIRST={word}_1".split())
modules = [CppExtension("small._ops", ["ops.cpp", "plain.cpp"], extra_objects=["by_nvcc.o"])]
"""
    words = new(
        "#define TEXT(x) #x\n#define OF(x) TEXT(x)\nauto words = OF(FIRST SECOND) __FILE__;"
    )
    for word, more in (("old", {}), ("new", {"extra.h": ""})):
        files = {"plain.cpp": plain, "by_nvcc.cpp": words} | more
        matrix = CUDA | {"runtime_kernels": True}
        project = extension(tmp_path / word, by_nvcc.format(word=word), files, **matrix)
        wheelyard("build", cwd=project)
        built = library(only_wheel(project / "dist"))
        assert f"{word}_1 {word}_2{word}_3".encode() in built
        assert (b"has_extra" in built) == bool(more)


@pytest.mark.slow
def test_gpus_compile_side_by_side_to_the_same_bytes(tmp_path):
    """A cell with one core to itself has none idle."""
    libraries, all_cores = [], os.sched_getaffinity(0)
    for cores in ({min(all_cores)}, all_cores):
        matrix = CUDA | {"architectures": [80, 90], "env": {"CCACHE_RECACHE": 1}}
        project = extension(tmp_path / str(len(libraries)), FOR_CUDA + WITHOUT_NINJA, **matrix)
        wheelyard("build", cwd=project, preexec_fn=lambda at=cores: os.sched_setaffinity(0, at))
        libraries.append(library(only_wheel(project / "dist")))
    assert libraries[0] == libraries[1]
