"""PyPI's wheel, built for torch 2.10 alone, under a torch that it has never seen."""

import json
from pathlib import Path

import pytest

from tests.support.programs import NEW_TORCH, REPO, wheelyard

FIRST_STABLE = "2.10.0"
SAMPLES = Path(__file__).with_name("samples.py")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pypi")
    matrix = {"project": str(REPO / "python"), "torch": "2.10", "variants": "cpu", "sdk": True}
    (folder / "matrix.yaml").write_text(json.dumps(matrix))
    wheelyard("pypi", "--no-upload", "--no-test", cwd=folder)
    return next(folder.glob("wheelhouse/*.whl"))


@pytest.fixture(scope="module")
def later(wheel, environment):
    made = environment(None, torch=NEW_TORCH)
    made.run("-m", "pip", "install", "--no-index", wheel)  # which must be content with that torch
    return made


def test_it_samples_what_the_later_torchs_own_wheel_does(later, environment):
    samples = later.run(SAMPLES).stdout
    assert samples == environment("new").run(SAMPLES).stdout
    errors = [text.partition(":")[0] for text in json.loads(samples)[0]["errors"]]
    assert errors == ["IndexError", "ValueError", "TypeError", "ValueError"]


@pytest.mark.slow
def test_it_samples_what_it_does_under_its_own_torch(wheel, later, environment):
    own = environment(None, torch=FIRST_STABLE)
    own.install("--no-deps", wheel)
    assert [each.doctor()["library"]["stable"] for each in (own, later)] == [False, True]
    assert own.run(SAMPLES).stdout == later.run(SAMPLES).stdout
    assert "under torch 99.0.0" in own.run(REPO / "ci/smoke.py").stdout


@pytest.mark.slow
def test_it_passes_the_whole_suite(later):
    later.run_suite("core")
