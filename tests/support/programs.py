"""Running the tool, and Python environments in which to try what it makes."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from wheelyard.core import cache

REPO = Path(__file__).parents[2]
UV = find_uv_bin()

# The only real torches that the quick tests install: each takes 5 GB.
OLD_TORCH = "2.2.1"
NEW_TORCH = "2.16.0"
# What graphbolt needs beside torch. Here an index for the CPU has no links to them, as it needs
# PyTorch's own index for its links.
GRAPHBOLT_NEEDS = ("numpy", "pyyaml")

# Tests see PyPI as it was on this day, so that no new release fails an unrelated change.
# Move it when they need something newer.
PYPI_AS_OF = "2026-12-26T00:00:00Z"
_OTHER_INDEX = {
    "-i",
    "-f",
    "--index",
    "--index-url",
    "--default-index",
    "--extra-index-url",
    "--find-links",
}


def run(*command, expect=0, env=None, **options):
    """Run a program, and assert its exit code unless `expect` is None."""
    done = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        **options,
    )
    assert expect in (None, done.returncode), f"{command}\n{done.stdout}\n{done.stderr}"
    return done


def wheelyard(*arguments, **options):
    done = run(sys.executable, "-m", "wheelyard", *arguments, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


@dataclass(frozen=True)
class Venv:
    path: Path

    @classmethod
    def create(cls, path, *requirements):
        """A new environment. uv links files from its cache, so a second torch takes seconds."""
        run(UV, "venv", "--allow-existing", "--python", sys.executable, path)
        venv = cls(Path(path))
        if requirements:
            venv.install(*requirements)
        return venv

    @classmethod
    def shared(cls, name, *requirements):
        """An environment that is kept between runs. Tests do not change it."""
        name = f"{name}-{cache.key(requirements, PYPI_AS_OF, sys.executable)}"
        return cls(cache.entry("tests", name, lambda path: cls.create(path, *requirements)))

    @property
    def python(self):
        return self.bin("python")

    def bin(self, name):
        return self.path / "bin" / name

    def install(self, *arguments, **options):
        """Install with uv: from the index that `arguments` name, or from PyPI as it was."""
        if not _OTHER_INDEX.intersection(str(word).partition("=")[0] for word in arguments):
            arguments = (f"--exclude-newer={PYPI_AS_OF}", *arguments)
        return run(UV, "pip", "install", "--python", self.python, *arguments, **options)
