"""The manual's commands, as typed and in order."""

import shlex

import pytest

from tests.docs.manual import PAGES, commands
from tests.support.distributions import make_wheel
from tests.support.index import cli
from tests.support.marks import slow
from tests.support.programs import NEW_TORCH, REPO, Venv, run, wheelyard
from tests.support.projects import PASSWORD, PURE, USER, commit, copy_of, pypiserver, write_files

pytestmark = pytest.mark.heavy

WITH_OWN_TESTS = ("docs/tutorial.md", "docs/migrating.md")
SLOW_PAGES = ("docs/commands.md", "docs/releasing.md", "docs/github.md")
MAINTAINERS_PAGES = [
    slow(page) if page in SLOW_PAGES else page
    for page in PAGES
    if commands(page, "wheelyard") and page not in WITH_OWN_TESTS
]


@pytest.fixture
def names(bucket):
    return {
        "https://my-bucket.s3.amazonaws.com/wheels": bucket.url.rstrip("/"),
        "https://example.org/wheels": bucket.url.rstrip("/"),
        "s3://my-bucket/wheels": bucket.to,
    }


@pytest.fixture
def registry(tmp_path, monkeypatch):
    with pypiserver(tmp_path / "registry") as url:
        monkeypatch.setenv("TWINE_REPOSITORY_URL", url)
        monkeypatch.setenv("TWINE_USERNAME", USER)
        monkeypatch.setenv("TWINE_PASSWORD", PASSWORD)
        yield url


@pytest.mark.parametrize("page", MAINTAINERS_PAGES)
@pytest.mark.usefixtures("torches")
def test_a_maintainers_commands(page, names, bucket, registry, tmp_path, request):
    """On a project that has nothing to compile."""
    names |= {
        "--repository testpypi": f"--repository-url {registry}",
        "graphbolt 0.1.0": "tiny 1.0",
    }
    if page == "docs/github.md":
        repository = request.getfixturevalue("repository")
        repository.release("v0.9", make_wheel(tmp_path, "tiny", "0.9+cpu.torch.2.9"))
        names["github://my-org/my-ops"] = repository.to
        names["https://my-org.github.io/my-ops/"] = repository.url
    project = write_files(tmp_path / "project", PURE)
    commit(project)
    shown = commands(page, "wheelyard", names)
    if page == "docs/bucket.md":
        shown.remove(["repair", "--to", bucket.to])  # test_bucket_recipes.py restores a backup
        for folder in ("wheels/torch-2.9/cu126", "wheels/nightly/torch-2.9/cu126"):
            wheel = make_wheel(tmp_path, version="1.0+cu126.torch.2.9", requires=["torch==2.9.*"])
            bucket.client.upload_file(wheel, bucket.name, f"{folder}/{wheel.name}")
        cli("adopt", "--to", f"{bucket.to}/nightly")
    for arguments in shown:
        assert not any(word.startswith("https:") for word in arguments)
        matrix = project / "matrix.yaml"
        if arguments == ["init"]:
            matrix.unlink(missing_ok=True)
        else:
            matrix.write_text(f"torch: {NEW_TORCH}\nvariants: cpu\nsdk: true\ntest: exit 0\n")
        if page == "docs/github.md" and arguments[0] == "release":
            # Gitea has no Pages from which the address could be learnt.
            arguments += ["--url", arguments[-1].replace(repository.to, repository.url[:-1])]
        wheelyard(*arguments, cwd=project)


def test_an_installers_commands(torches, names, bucket, tmp_path):
    """The last of them switches the variant."""
    for variant in ("cu126", "cu128"):
        version = f"0.1.0+{variant}.torch.2.9"
        make_wheel(tmp_path / "dist", "graphbolt", version, requires=["torch==2.9.*"])
    upstream = f"index: {{upstream: {{pypi: '{torches}/pypi'}}}}"
    flags = ["--to", bucket.to, "--link-upstream"]
    wheelyard("publish", "dist", *flags, cwd=write_files(tmp_path, {"matrix.yaml": upstream}))
    venv, seen = Venv.create(tmp_path / "env", "pip"), []
    for arguments in commands("docs/installing.md", "pip", names):
        if bucket.url in shlex.join(arguments):  # the proxy's has a test of its own
            run(venv.bin("pip"), *arguments)
            show = "import graphbolt, torch; print(graphbolt.__version__, torch.__version__)"
            seen.append(run(venv.python, "-c", show).stdout.strip())
    assert seen == [*["0.1.0+cu128.torch.2.9 2.9.1"] * 2, "0.1.0+cu126.torch.2.9 2.9.1+cu126"]


def test_the_readmes_release_prints_a_command_that_is_enough(tmp_path):
    checkout = copy_of(tmp_path / "checkout", "python", "csrc", "ci", "LICENSE", "matrix.yaml")
    (arguments,) = commands("README.md", "ci/wheelyard")
    pip, install, *printed = shlex.split(
        wheelyard(*arguments, cwd=checkout).stdout.splitlines()[-1]
    )
    assert (pip, install) == ("pip", "install")
    venv = Venv.create(tmp_path / "empty")
    venv.install(*printed)
    assert "sampled valid neighbours" in run(venv.python, REPO / "ci/smoke.py").stdout
