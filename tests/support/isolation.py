"""What a test can reach: no real account, no cache but wheelyard's, and if it is light, no network.

A test is heavy if it needs the network, a compiler, torch or a browser. Any other is light, unless
it is slow. A light test runs as on a bare machine, so that a missing mark fails on every machine.
"""

import os
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.servers import serve_folder
from wheelyard.core import cache

CLEARED = ("AWS_", "PIP_", "UV_", "POETRY_", "PDM_", "TWINE_", "GITHUB_", "GH_", "GRAPHBOLT_")
KEPT = ("_CERT", "_CA_BUNDLE", "_TIMEOUT", "_CACHE_DIR")
HEAVY_FIXTURES = {"minio", "gitea", "registry", "chromium_page", "index_of", "fetched_toolchains"}
HEAVY_PROGRAMS = ("cc", "c++", "gcc", "g++", "clang", "clang++", "nvcc", "readelf", "chromium")
REFUSAL = '#!/bin/sh\necho "a test that runs ${0##*/} needs the mark heavy" >&2\nexit 127\n'

BARE_MACHINE = pytest.StashKey[dict]()


def cache_variables(root, given):
    """The variables that keep other programs' caches inside wheelyard's. ci/caches sets them too.

    pip, Poetry, PDM, playwright, rattler, cibuildwheel and torch follow XDG_CACHE_HOME, unless the
    user has set a variable of their own. uv and ccache are also started with few variables.
    """
    others = root / "tests" / "caches"
    return {
        "WHEELYARD_CACHE_DIR": str(root),
        "XDG_CACHE_HOME": str(others),
        "UV_CACHE_DIR": given.get("UV_CACHE_DIR") or str(others / "uv"),
        "CCACHE_DIR": given.get("CCACHE_DIR") or str(others / "ccache"),
    }


def strays(root):
    """The entries of a cache's root that `wheelyard cache --clear` would leave, but for locks."""
    names = {entry.name for entry in root.glob("*")}
    return {name for name in names - set(cache.KINDS) if not name.startswith("in-use.")}


def _without_accounts(nothing):
    return {
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": nothing,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "GITHUB_API_URL": nothing,
        "GITHUB_SERVER_URL": nothing,
        "GRAPHBOLT_BACKEND": "pytorch",
        "GRAPHBOLT_DATASETS_URL": nothing,
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        # Should a flag be lost, twine still finds neither PyPI nor this user's passwords.
        "TWINE_REPOSITORY_URL": "http://127.0.0.1:0/",
        "PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring",
        "UV_NO_CONFIG": "1",
        "WHEELYARD_PYTORCH_URL": nothing,
    }


def _bare_machine(folder, nothing):
    """Empty caches, mirrors that have nothing, and compilers that refuse."""
    (folder / "bin").mkdir()
    for name in HEAVY_PROGRAMS:
        (folder / "bin" / name).write_text(REFUSAL)
        (folder / "bin" / name).chmod(0o755)
    mirrors = ("WHEELYARD_PYPI_URL", "WHEELYARD_CONDA_URL", "WHEELYARD_DEBIAN_URL")
    mirrors += ("UV_DEFAULT_INDEX", "PIP_INDEX_URL")
    return {
        **cache_variables(folder / "cache", given={}),
        **dict.fromkeys(mirrors, f"{nothing}/only-heavy-tests-have-a-mirror"),
        "PATH": os.pathsep.join([str(folder / "bin"), os.environ["PATH"]]),
    }


def is_light(item):
    return not (item.get_closest_marker("heavy") or item.get_closest_marker("slow"))


def pytest_configure(config):
    stack = ExitStack()
    config.add_cleanup(stack.close)
    patch = stack.enter_context(pytest.MonkeyPatch.context())
    folder = Path(stack.enter_context(TemporaryDirectory(prefix="wheelyard-tests-"))).resolve()
    (folder / "nothing").mkdir()
    nothing = stack.enter_context(serve_folder(folder / "nothing"))
    for name in list(os.environ):
        if name.startswith(CLEARED) and not name.endswith(KEPT):
            patch.delenv(name)
    variables = _without_accounts(nothing) | cache_variables(cache.root(), os.environ)
    for name, value in variables.items():
        patch.setenv(name, value)
    config.stash[BARE_MACHINE] = _bare_machine(folder, nothing)


def pytest_itemcollected(item):
    if HEAVY_FIXTURES.intersection(item.fixturenames):
        item.add_marker("heavy")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A hook and not a fixture, so that it also holds for fixtures of a wider scope."""
    with pytest.MonkeyPatch.context() as patch:
        if is_light(item):
            for name, value in item.config.stash[BARE_MACHINE].items():
                patch.setenv(name, value)
        return (yield)


@pytest.fixture(autouse=True)
def only_known_kinds():
    """Fails the test that puts into the cache what `wheelyard cache --clear` would leave."""
    root = cache.root()
    before = strays(root)
    yield
    assert strays(root) <= before
