"""Both matrices of the page on moving, each with its commands, over what an older script left."""

from urllib.parse import quote

import pytest

from tests.docs.manual import blocks, commands
from tests.support.distributions import make_wheel
from tests.support.installers import program
from tests.support.mirror import PYTHON
from tests.support.programs import run
from wheelyard.core.pythons import abi_tag

pytest_plugins = ["tests.support.maintainer"]
pytestmark = pytest.mark.heavy

PAGE = "docs/migrating.md"
ON_GITHUB, IN_A_BUCKET = blocks(PAGE, "yaml")
TAG = f"{abi_tag(PYTHON)}-{abi_tag(PYTHON)}-linux_x86_64"


def move(builder, matrix, renamed, cell):
    for old, new in renamed.items():
        assert old in matrix
        matrix = matrix.replace(old, new)
    (builder.project / "matrix.yaml").write_text(f"{matrix}sdk: true\npure-python: true\n")
    shown = commands(PAGE, "wheelyard")
    assert shown[:4] == shown[4:]
    for arguments in shown[:3]:
        builder(*arguments)
    builder(*shown[3], f"--only={cell}", f"--python={PYTHON}", "--no-test")


def downloaded(requirement, *source, folder):
    flags = ["--no-deps", "--no-cache-dir", "--dest", folder / requirement]
    run(program("pip"), "download", *flags, *source, requirement)
    return [file.name for file in (folder / requirement).iterdir()]


@pytest.mark.slow
def test_github_releases(builder, repository, tmp_path):
    label = "cu12torch2.9cxx11abiTRUE"
    old = make_wheel(tmp_path / "old", "tiny", f"0.9+{label}", tag=TAG)
    repository.release("v0.9", old)
    builder.mirror.add_wheel("torch", "2.9.1+cu126", index="pytorch/cu126", tag=TAG)
    renamed = {
        "github://my-org/my-attn": repository.to,
        "https://my-org.github.io/my-attn": repository.url,
        "cu128": "cu126",  # which is not the one that `cu12` alone would suggest
        "architectures:": f"cuda-home: {toolkit(tmp_path)}\narchitectures:",
    }
    move(builder, ON_GITHUB, renamed, "torch-2.9/cu126")

    new = f"tiny-1.0+{label}-py3-none-any.whl"
    assert new in repository.assets()["v1.0"]
    index = ["-i", f"{repository.url}torch-2.9/cu126/"]
    assert downloaded("tiny", *index, folder=tmp_path) == [new]
    assert downloaded("tiny==0.9", *index, folder=tmp_path) == [old.name]


def toolkit(folder):
    """Enough of a toolkit for a project that compiles nothing."""
    nvcc = folder / "cuda/bin/nvcc"
    nvcc.parent.mkdir(parents=True)
    nvcc.write_text("#!/bin/sh\necho 'Cuda compilation tools, release 12.6, V12.6.85'\n")
    nvcc.chmod(0o755)
    return nvcc.parents[1]


def test_a_bucket_with_flat_pages(builder, bucket, tmp_path):
    old = make_wheel(tmp_path / "old", "tiny", "0.9+pt29cpu", tag=TAG)
    key = f"torch-2.9.0+cpu/{old.name}"
    bucket.client.upload_file(old, bucket.name, f"wheels/{key}")
    for patch in ("2.9.0", "2.9.1"):
        link = f'<a href="{quote(key)}">{old.name}</a>'
        bucket.client.put_object(
            Bucket=bucket.name, Key=f"wheels/torch-{patch}+cpu.html", Body=link
        )
    renamed = {"s3://my-bucket/wheels": bucket.to, "https://example.org/wheels": bucket.url}
    move(builder, IN_A_BUCKET, renamed, "torch-2.9/cpu")

    page = ["--no-index", "-f", f"{bucket.url}torch-2.9.1+cpu.html"]
    assert downloaded("tiny", *page, folder=tmp_path) == ["tiny-1.0+pt29cpu-py3-none-any.whl"]
    assert downloaded("tiny==0.9", *page, folder=tmp_path) == [old.name]
