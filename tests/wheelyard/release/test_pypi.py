"""`wheelyard pypi`, against a real pypiserver."""

import tarfile
import zipfile

import pytest

from tests.support.distributions import make_sdist, make_wheel
from tests.support.extensions import CUDA, FOR_CUDA, extension
from tests.support.programs import GRAPHBOLT_NEEDS, NEW_TORCH, OLD_TORCH, REPO, Venv, run, wheelyard
from tests.support.projects import PURE, write_files
from wheelyard.core.errors import UsageError
from wheelyard.matrix.plan import Selection, make_plan
from wheelyard.matrix.reading import load
from wheelyard.release.pypi.build import cpu_jobs, spanning_job

BOTH = f"torch: [{OLD_TORCH}, {NEW_TORCH}]\nvariants: [cpu]\n"
STABLE = "libgraphbolt_stable.so"
INDEX = "https://wheels.example.org/"

# It takes the first SDK, as find_package(Torch) gives, and so has a library for one torch only.
FIRST_TORCH_ONLY = PURE | {
    "pyproject.toml": PURE["pyproject.toml"]
    .replace("flit_core>=3.9", "scikit-build-core")
    .replace("flit_core.buildapi", "scikit_build_core.build"),
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.24)
project(tiny CXX)
find_package(Torch REQUIRED)
add_library(tiny MODULE tiny.cc)
target_link_libraries(tiny torch)
install(TARGETS tiny DESTINATION tiny_lib)
""",
    "tiny.cc": "namespace at { int get_num_threads(); }\nint n() { return at::get_num_threads(); }",
    "matrix.yaml": BOTH + "sdk: true",
}


def uploaded(tmp_path):
    return sorted(file.name for file in (tmp_path / "registry/files").iterdir())


def libraries(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name.rpartition("/")[2] for name in archive.namelist() if name.endswith(".so")}


@pytest.mark.slow
def test_one_wheel_from_the_registry_runs_under_two_torch_minors(tmp_path, registry):
    (tmp_path / "matrix.yaml").write_text(f"{BOTH}sdk: true\nproject: {REPO / 'python'}")
    command = ["pypi", "--no-test", f"--url={INDEX}", f"--repository-url={registry}"]
    done = wheelyard(*command, cwd=tmp_path)

    wheel, sdist = uploaded(tmp_path)
    assert done.stdout.splitlines() == [f"uploaded {wheel}", f"uploaded {sdist}"]
    assert "+" not in wheel
    assert libraries(tmp_path / "wheelhouse" / wheel) == {
        f"libgraphbolt_pytorch_{torch}.so" for torch in (OLD_TORCH, NEW_TORCH)
    } | {STABLE}
    with tarfile.open(tmp_path / "wheelhouse" / sdist) as archive:
        assert any(name.endswith("csrc/binding/ops.cc") for name in archive.getnames())

    for torch, cell in {OLD_TORCH: "torch-2.2/cu121", NEW_TORCH: "torch-2.16/cu"}.items():
        user = Venv.create(tmp_path / torch, f"torch=={torch}", *GRAPHBOLT_NEEDS)
        user.install("--no-cache", "--only-binary=:all:", "-i", f"{registry}simple/", "graphbolt")
        # PyPI's torch is a CUDA build, so the doctor recommends that variant's wheel.
        doctor = run(user.python, "-m", "graphbolt", "doctor", cwd=tmp_path).stdout
        assert f"libgraphbolt_pytorch_{torch}.so" in doctor
        assert f"pip install -i {INDEX}{cell}" in doctor


def test_building_and_uploading_apart(tmp_path, registry):
    project = write_files(tmp_path / "project", PURE)
    (project / "matrix.yaml").write_text(f"torch: {NEW_TORCH}\nvariants: cpu\nsdk: true")
    upload = ["pypi", project / "wheelhouse", f"--repository-url={registry}"]

    built = wheelyard("pypi", "--no-upload", "--no-test", cwd=project)
    files = ["tiny-1.0-py3-none-any.whl", "tiny-1.0.tar.gz"]
    assert sorted(built.stdout.split()) == [f"wheelhouse/{name}" for name in files]

    refused = wheelyard(*upload, env={"TWINE_PASSWORD": "wrong"}, expect=1)
    assert "HTTP 403" in refused.stderr
    assert "TWINE_PASSWORD" in refused.stderr
    assert not uploaded(tmp_path)

    wheelyard(*upload)
    assert uploaded(tmp_path) == files
    assert wheelyard(*upload).stdout.count("the registry already has") == 2


@pytest.mark.heavy
def test_the_sdist_alone(tmp_path, registry):
    project = write_files(tmp_path / "project", PURE | {"matrix.yaml": BOTH})
    wheelyard("pypi", "--sdist-only", f"--repository-url={registry}", cwd=project)
    assert uploaded(tmp_path) == ["tiny-1.0.tar.gz"]


@pytest.mark.slow
def test_one_cuda_cell_goes_without_its_label(tmp_path, registry):
    readme = 'more = dict(long_description="Small.", long_description_content_type="text/plain")'
    names = {"variants": "cpu, cu132", "label": "pt{variant}", "platform_tag": "linux"}
    project = extension(tmp_path / "project", f"{FOR_CUDA}\n{readme}", **CUDA | names)
    wheelyard("pypi", "--cell=torch-2.16/cu132", f"--repository-url={registry}", cwd=project)

    wheel, sdist = uploaded(tmp_path)
    assert (wheel.startswith("small-1-cp3"), sdist) == (True, "small-1.tar.gz")
    assert "manylinux" in wheel
    assert "sm_80" in wheelyard("check", project / "wheelhouse" / wheel).stdout


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--cell=torch-2.2/cup"], "did you mean 'torch-2.2/cpu'?"),
        (["--cell=torch-2.2/cpu", "--sdist-only"], "give one of them"),
    ],
)
def test_a_wrong_choice_of_files(tmp_path, flags, message):
    project = write_files(tmp_path, PURE | {"matrix.yaml": BOTH})
    assert message in wheelyard("pypi", "--no-upload", *flags, cwd=project, expect=2).stderr


@pytest.mark.parametrize(
    ("version", "message"),
    [("1.0+cu128.torch.2.9", "PyPI refuses labels"), ("1.0", "Give the project a readme")],
)
def test_one_unfit_wheel_stops_the_whole_upload(tmp_path, registry, version, message):
    make_wheel(tmp_path / "files", version=version)
    make_sdist(tmp_path / "files")
    done = wheelyard("pypi", tmp_path / "files", f"--repository-url={registry}", expect=1)

    assert message in done.stderr
    assert not uploaded(tmp_path)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (BOTH, "--only torch-2.16/cpu"),
        (BOTH + "exclude: {variant: cpu}", "add cpu to `variants:`"),
        (BOTH + "sdk: on\noverrides: {torch: 2.2, gcc: 11}", "`gcc` differs"),
    ],
)
def test_cells_that_one_build_cannot_serve_are_refused(tmp_path, matrix, message):
    write_files(tmp_path, {"matrix.yaml": matrix})

    with pytest.raises(UsageError, match=message):
        spanning_job(cpu_jobs(make_plan(load(tmp_path / "matrix.yaml"), Selection())))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (FIRST_TORCH_ONLY, "holds for one minor"),
        pytest.param(
            {"matrix.yaml": BOTH + 'sdk: on\ntest: test "$WHEELYARD_TORCH" = 2.2'},
            "the test failed",
            marks=pytest.mark.slow,
        ),
    ],
)
@pytest.mark.heavy
def test_a_wheel_that_does_not_serve_every_torch_is_not_kept(tmp_path, files, message):
    done = wheelyard("pypi", "--no-upload", cwd=write_files(tmp_path, PURE | files), expect=1)

    assert message in done.stderr
    assert not list(tmp_path.rglob("*.whl"))


@pytest.mark.slow
def test_the_wheel_of_the_checked_in_matrix_has_every_release(tmp_path):
    wheelyard("pypi", "--no-upload", f"--url={INDEX}", f"--out={tmp_path}", cwd=REPO)

    jobs = make_plan(load(REPO / "matrix.yaml"), Selection(only=["*/cpu"])).jobs
    assert libraries(next(tmp_path.glob("*.whl"))) == {
        f"libgraphbolt_pytorch_{release}.so" for job in jobs for release in job.releases
    } | {STABLE}
