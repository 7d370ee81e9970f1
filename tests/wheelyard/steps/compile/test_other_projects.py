"""The habits of real setup.py and CMake files, each in a project of a few lines."""

import zipfile

import pytest

from tests.support.extensions import CUDA, FOR_CUDA, KERNEL, evaluate, extension, paths, set_matrix
from tests.support.marks import slow
from tests.support.programs import NEW_TORCH, wheelyard
from tests.wheelyard.steps.compile.sample import only_wheel

pytestmark = pytest.mark.heavy

IF_GPU = f"""
if torch.cuda.is_available() and CUDA_HOME:
    assert torch.cuda.get_device_capability() == (8, 0)
    {FOR_CUDA}
else:
    modules = [CppExtension("small._ops", ["ops.cpp"])]
"""
SCIKIT_BUILD = """\
[build-system]
requires = ["scikit-build-core"]
build-backend = "scikit_build_core.build"
[project]
name = "small"
version = "1"
"""
CMAKE = """\
cmake_minimum_required(VERSION 3.20)
project(small CXX)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(Torch REQUIRED)
Python_add_library(_ops MODULE ops.cpp)
get_target_property(file torch_cpu LOCATION)
if(NOT EXISTS "${file}" OR NOT EXISTS "${TORCH_LIBRARY}")
  message(FATAL_ERROR "no such library")
endif()
target_link_libraries(_ops PRIVATE torch_cpu_library ${Caffe2_MAIN_LIBS} caffe2::mkl)
install(TARGETS _ops DESTINATION small)
"""
MESON = {
    "setup.py": None,
    "pyproject.toml": SCIKIT_BUILD.replace("scikit-build-core", 'meson-python", "torch').replace(
        "scikit_build_core.build", "mesonpy"
    ),
    "meson.build": """\
project('small', 'cpp')
python = import('python').find_installation(pure: false)
ask = 'import os, torch; print(os.path.dirname(torch.__file__))'
root = run_command(python, '-c', ask, check: true).stdout().strip()
torch_cpu = meson.get_compiler('cpp').find_library('torch_cpu', dirs: root / 'lib')
python.extension_module('_ops', 'ops.cpp', dependencies: torch_cpu, install: true, subdir: 'small')
python.install_sources('small/__init__.py', subdir: 'small')
""",
}


def released(project, *flags, expect=0):
    return wheelyard("release", *flags, cwd=project, expect=expect)


@pytest.mark.slow
def test_a_project_that_needs_cuda_to_give_its_version(tmp_path):
    project = extension(tmp_path, FOR_CUDA)
    (project / "matrix.yaml").unlink()
    next_step = wheelyard("init", cwd=project).stderr.rpartition("next: wheelyard ")[2].split()
    assert "cpu" not in wheelyard("plan", cwd=project).stdout
    done = wheelyard(*next_step, cwd=project)
    assert paths(done.stdout)[0].startswith("a stand-in for torch;")
    assert "device code for sm_75" in wheelyard("check", project / "site").stdout


@pytest.mark.slow
def test_a_version_that_no_cell_gives_names_a_cell_and_its_log(tmp_path):
    done = released(extension(tmp_path, "no_such_name", sdk=False), expect=1)
    assert "in torch-2.16/cpu" in done.stderr
    with open(done.stderr.rpartition("log: ")[2].strip()) as log:  # noqa: PTH123
        assert "NameError" in log.read()


@pytest.mark.slow
@pytest.mark.parametrize("sdk", ["auto", False])
def test_a_project_that_asks_for_a_gpu_gets_one_in_a_cuda_cell_alone(tmp_path, sdk):
    project = extension(tmp_path, IF_GPU, sdk=sdk, **CUDA | {"variants": "cpu, cu132"})
    released(project, "--no-test")
    assert "device code for sm_80" in wheelyard("check", project / "site/torch-2.16/cu132").stdout
    assert "device code" not in wheelyard("check", project / "site/torch-2.16/cpu").stdout


@pytest.mark.slow
def test_a_project_that_compiles_for_the_machines_gpu_gets_all_of_the_cells(tmp_path):
    flags = '{"cxx": [], "nvcc": ["-arch=sm_%d%d" % torch.cuda.get_device_capability()]}'
    body = FOR_CUDA.replace("])]", f"], extra_compile_args={flags})]")
    wheelyard("build", cwd=extension(tmp_path, body, variants="cu132"))
    report = wheelyard("check", tmp_path / "dist").stdout
    assert "sm_120" in report
    assert "no device code for" not in report


def test_a_build_that_compiles_nothing_is_refused_unless_that_is_meant(tmp_path):
    project = extension(tmp_path, f"{FOR_CUDA} if CUDA_HOME else []", {"small/__init__.py": ""})
    assert "`pure-python: true`" in released(project, "--no-test", expect=1).stdout
    assert not list(project.rglob("*.whl"))
    set_matrix(project, pure_python=True)
    released(project, "--no-test")
    assert only_wheel(project / "site").name.endswith("-py3-none-any.whl")


@pytest.mark.slow
def test_a_downloaded_wheel_is_refused_and_init_sets_the_switch_against_it(tmp_path):
    earlier = extension(tmp_path / "earlier")
    wheelyard("build", cwd=earlier)
    body = f"""
        import os, shutil
        from setuptools.command.bdist_wheel import bdist_wheel
        class Download(bdist_wheel):
            def run(self):
                if os.getenv("SMALL_FORCE_BUILD", "FALSE") == "TRUE":
                    return super().run()
                os.makedirs(self.dist_dir, exist_ok=True)
                shutil.copy({str(only_wheel(earlier / "dist"))!r}, self.dist_dir)
        modules = [CppExtension("small._ops", ["ops.cpp"])]
        setup(name="small", version="1", packages=["small"], ext_modules=modules,
              cmdclass=dict(build_ext=BuildExtension, bdist_wheel=Download))
        setup = dict
    """
    project = extension(tmp_path / "project", body)
    refused = released(project, "--no-test", expect=1).stdout
    assert "is prebuilt" in refused
    assert 'env: {SMALL_FORCE_BUILD: "TRUE"}' in refused
    wheelyard("init", "--force", cwd=project)
    released(project, "--no-test", "--only=torch-2.16/cpu")
    assert only_wheel(project / "site")


@pytest.mark.parametrize(("own", "code"), [slow("120", 0), ("90a", 1)])
def test_a_project_that_names_its_own_gpus(tmp_path, own, code):
    flags = {"cxx": [], "nvcc": ["-gencode", f"arch=compute_{own},code=sm_{own}", "--threads", "4"]}
    body = FOR_CUDA.replace("])]", f"], extra_compile_args={flags})]")
    done = released(extension(tmp_path, body, **CUDA), "--no-test", expect=code)
    if code:
        assert "does not run on sm_80, as the project compiles for sm_90a alone" in done.stdout
    else:
        assert "own GPUs (120) were replaced by the cell's (80)" in done.stderr
        report = wheelyard("check", tmp_path / "site").stdout
        assert "device code for sm_80, compute_80\n" in report


@pytest.mark.slow
@pytest.mark.parametrize(("sdk", "variant"), [("auto", "cu132"), (False, "cpu")])
def test_a_pin_of_the_running_torch_admits_the_cells(tmp_path, sdk, variant):
    pin = 'more["install_requires"] = [f"torch=={torch.__version__}"]'
    project = extension(tmp_path, f"{IF_GPU}\n{pin}", sdk=sdk, **CUDA | {"variants": variant})
    released(project)  # whose test installs the wheel beside PyPI's torch
    (metadata,) = project.glob("site/*/*/*.metadata")
    assert f"Requires-Dist: torch==2.16.*,=={NEW_TORCH}\n" in metadata.read_text()


@pytest.mark.parametrize(
    "files",
    [
        slow({"setup.py": None, "pyproject.toml": SCIKIT_BUILD, "CMakeLists.txt": CMAKE}),
        slow(MESON),
    ],
    ids=["torch's CMake targets", "meson"],
)
def test_other_backends_take_the_fast_path(tmp_path, files):
    project = extension(tmp_path, files=files)
    assert paths(released(project, "--no-test").stdout)[0].startswith("a stand-in for torch;")
    assert evaluate(only_wheel(project / "site"), "ops.has_threads()") == "True"


@pytest.mark.slow
def test_a_library_that_links_the_gpus_driver_is_tested_without_one(tmp_path):
    files = {"kernel.cu": f"#include <cuda.h>\n{KERNEL}int prepare() {{ return cuInit(0); }}"}
    body = FOR_CUDA.replace("])]", '], libraries=["cuda"])]')
    released(extension(tmp_path, body, files, **CUDA))
    assert only_wheel(tmp_path / "site")


@pytest.mark.slow
def test_an_old_cxx_standard_is_raised(tmp_path):
    body = 'modules = [CppExtension("small._ops", ["ops.cpp"], extra_compile_args=["-std=c++17"])]'
    project = extension(tmp_path, body)
    source = project / "ops.cpp"
    source.write_text(f"#include <ATen/core/Tensor.h>\n{source.read_text()}")
    assert "raised to torch's, C++20" in released(project, "--no-test").stderr


@pytest.mark.slow
def test_a_copy_of_torchs_library_can_be_left_out(tmp_path):
    body = """
        import os, shutil
        shutil.copy(os.path.join(os.path.dirname(torch.__file__), "lib/libc10.so"), "small")
        more["package_data"] = {"small": ["*.so"]}
        modules = [CppExtension("small._ops", ["ops.cpp"])]
    """
    project = extension(tmp_path, body)
    assert "`leave-out: [libc10.so]`" in released(project, "--no-test", expect=1).stdout
    set_matrix(project, leave_out=["libc10.so"])
    released(project, "--no-test")
    names = zipfile.ZipFile(only_wheel(project / "site")).namelist()
    assert [name.partition(".")[0] for name in names if name.endswith(".so")] == ["small/_ops"]


@pytest.mark.slow
def test_a_free_threaded_python_gets_a_wheel_that_runs_beside_its_torch(tmp_path):
    test = (
        'python -c "import sysconfig, torch; from small import _ops; '
        "assert _ops.has_threads() and sysconfig.get_config_var('Py_GIL_DISABLED')\""
    )
    wheelyard("release", cwd=extension(tmp_path, python="3.14t", test=test))
    (wheel,) = (tmp_path / "site").rglob("*.whl")
    assert "-cp314-cp314t-manylinux" in wheel.name
