"""The workflow that `init` writes, run against Gitea with nothing but the job's token."""

import os
import sys
from pathlib import Path

import pytest

from tests.support.index import cli, labelled, live_names
from tests.support.programs import NEW_TORCH, REPO, Venv, run, wheelyard
from tests.support.projects import PURE, commit, git, write_files
from tests.support.servers import serve_folder
from tests.workflow.project import NEW, QUICK, failed, links, ran
from tests.workflow.runner import Run
from tests.workflow.tools import path_with_tools

pytestmark = pytest.mark.heavy

WHEEL = "tiny-1.0+cpu.torch.2.16-py3-none-any.whl"


def push(root, repository):
    url = repository.clone_url.replace("://", f"://owner:{repository.token}@")
    git(root, "push", "--force", "--tags", url, "main")


@pytest.fixture
def project(tmp_path, github, repository, small_torch):
    """A tagged checkout. Its matrix names neither an address nor an account."""
    root = write_files(tmp_path / "project", PURE)
    wheelyard("init", cwd=root)
    (root / "matrix.yaml").write_text(
        f"torch: {NEW_TORCH}\nvariants: cpu\nsdk: true\n{QUICK}"
        f"test: (env && git -C $WHEELYARD_PROJECT config --list) > {tmp_path}/seen\n"
        f"index: {{to: '{repository.to}', "
        f"upstream: {{pypi: '{os.environ['WHEELYARD_PYTORCH_URL']}/none'}}}}\n"
    )
    commit(root)
    git(root, "tag", "v1.0")
    push(root, repository)
    return root


def workflow_of(project, repository, ref, variables=None, event="push"):
    tokens = {
        "token": repository.token,
        "reading_token": repository.server.token("read:repository"),
    }
    return Run(project, ref, variables or {}, event, **tokens)


@pytest.mark.slow
def test_a_tag_goes_to_its_release_and_to_pages(tmp_path, project, repository, github):
    workflow = workflow_of(project, repository, "refs/tags/v1.0").start()

    assert not failed(workflow), workflow.log()
    assert ran(workflow) == {"settings", "plan", "build", "publish-to-github", "verify"}
    assert repository.assets() == {"v1.0": [WHEEL]}
    assert github.builds[-1]["commit"] == repository.git("rev-parse", "gh-pages")
    assert f"<{repository.url}>" in workflow.summary("verify")
    user = Venv.create(tmp_path / "user", "-i", f"{repository.url}{NEW}/", "tiny")
    assert run(user.python, "-c", "import tiny, torch; print(tiny.ANSWER)").stdout == "42\n"

    seen = (tmp_path / "seen").read_text() + workflow.log()
    assert "remote.origin.url" in seen
    assert workflow.token not in seen
    assert workflow.reading_token not in seen


@pytest.mark.slow
def test_nightlies_replace_each_other_beside_a_projects_own_pages(tmp_path, project, repository):
    repository.push(write_files(tmp_path / "manual", {"index.html": "The manual"}))
    page = f"{repository.url}nightly/{NEW}/tiny/"

    def night():
        kept = {"NIGHTLIES_KEPT": "1"}
        workflow = workflow_of(project, repository, "refs/heads/main", kept, "schedule")
        assert not failed(workflow.start()), workflow.log()
        return workflow

    night()
    commit(project, date="2027-01-03T00:00:00Z")
    push(project, repository)
    night()
    newest = WHEEL.replace("1.0", "1.0.dev20270103000000")
    assert live_names(page) == {newest}
    assert list(repository.assets().values()) == [[newest]]
    assert repository.git("show", "gh-pages:index.html") == "The manual"
    assert "build" not in ran(night())


@pytest.mark.slow
def test_the_sdist_goes_to_pypi_and_the_wheels_to_another_repository(project, repository, registry):
    other = repository.server.repository()
    variables = {"INDEX_TO": other.to, "INDEX_URL": other.url}
    variables |= {"PYPI_REPOSITORY_URL": registry, "PYPI_WHEEL": "none"}
    workflow = workflow_of(project, repository, "refs/tags/v1.0", variables)
    workflow.token, workflow.secrets = workflow.reading_token, {"INDEX_TOKEN": other.token}

    assert not failed(workflow.start()), workflow.log()
    assert "takes the secret INDEX_TOKEN" in workflow.log("settings")
    assert (repository.assets(), other.assets()) == ({}, {"v1.0": [WHEEL]})
    assert links(f"{registry}simple/tiny/") == ["tiny-1.0.tar.gz"]


@pytest.mark.slow
@pytest.mark.parametrize("pages_is_on", [True, False])
def test_the_last_job_waits_for_pages(tmp_path, repository, pages_is_on):
    """Pages serves the branch only once the script has slept."""
    served, root = tmp_path / "served", tmp_path / "project"
    served.mkdir()
    deploy = f"git clone -q --branch gh-pages {repository.clone_url} {served}" * pages_is_on
    write_files(tmp_path, {"bin/sleep": f"#!/bin/sh\n{deploy}\n", "summary": ""})
    (tmp_path / "bin/sleep").chmod(0o755)
    named = {"pyproject.toml": PURE["pyproject.toml"].replace("tiny", "demo")}
    write_files(root, named | {"matrix.yaml": f"torch: {NEW_TORCH}\nvariants: cpu"})
    with serve_folder(served) as url:
        cli("publish", labelled(tmp_path, "cpu.torch.2.16"), "--to", repository.to, "--url", url)
        path = [str(tmp_path / "bin"), str(Path(sys.executable).parent), path_with_tools()]
        env = {"URL": url, "SITE": f"--to={repository.to}", "RELEASE": "v1.0", "GITHUB_TOKEN": ""}
        env |= {"PATH": os.pathsep.join(path), "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
        done = run(REPO / "ci/release/verify", cwd=root, env=env, expect=int(not pages_is_on))

    assert ("Settings > Pages" in done.stdout) != pages_is_on
    assert "Checking again" not in done.stdout
