"""Published graphbolt wheels, and environments that hold them beside a real torch."""

import json
import sysconfig
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

from tests.support.programs import NEW_TORCH, OLD_TORCH, REPO, Venv, run, wheelyard
from tests.support.servers import serve_folder

# These need torch; `Environment.run_suite` runs them where it is.
collect_ignore = ["library"]
SUITES = Path(__file__).with_name("library")

CELLS = {
    "old": (OLD_TORCH, "torch-2.2/cpu"),
    "new": (NEW_TORCH, "torch-2.16/cpu"),
    "cuda": (NEW_TORCH, "torch-2.16/cu132"),
}
TOOLS = ("pytest", "hypothesis", "numpy<2", "safetensors", "pip", "pyyaml", "pymetis")
# DGL 2.1.0 is the reference, and runs only under the old torch. PyG 2.8.1 fails under the new one.
NEIGHBOURS = ("dgl==2.1.0", "torchdata==0.7.1", "setuptools<70", "scipy<1.14", "pandas", "pydantic")
NEIGHBOURS += ("torch_geometric",)


@dataclass(frozen=True)
class Environment(Venv):
    @property
    def packages(self):
        return Path(sysconfig.get_path("purelib", "venv", {"base": self.path}))

    def run(self, *arguments, **options):
        # DGL otherwise writes a file in the home folder, and a line to the output.
        options["env"] = {"DGLBACKEND": "pytorch", **options.get("env", {})}
        return run(self.python, *arguments, **{"cwd": self.path, **options})

    def run_suite(self, *paths, device="cpu", slow=False):
        """Runs tests of SUITES in here: those that are marked slow, or the others."""
        options = ["-c", SUITES / "pytest.ini", f"--device={device}"]
        options += ["-m", "slow" if slow else "not slow"]
        done = self.run("-m", "pytest", *(SUITES / path for path in paths), *options, expect=None)
        if done.returncode:
            pytest.fail(done.stdout + done.stderr, pytrace=False)

    def doctor(self, **options):
        return json.loads(self.run("-m", "graphbolt", "doctor", "--json", **options).stdout)


@pytest.fixture(scope="session")
def index_of(tmp_path_factory):
    """Releases one of CELLS when it is first asked for, and gives its index's URL."""
    folder = tmp_path_factory.mktemp("release")
    matrix = {
        "project": str(REPO / "python"),
        "torch": [OLD_TORCH, NEW_TORCH],
        "variants": ["cpu", "cu132"],
        "sdk": True,
    }
    (folder / "matrix.yaml").write_text(json.dumps(matrix))
    with serve_folder(folder / "site") as url:

        @cache
        def release(name):
            cell = CELLS[name][1]
            wheelyard("release", "--only", cell, "--url", url, "--no-test", cwd=folder)
            return f"{url}/{cell}/"

        yield release


@pytest.fixture(scope="session")
def environment(index_of, tmp_path_factory):
    """Makes a new environment with one of CELLS' wheels. It borrows its torch from a shared one."""

    def create(wheel, torch="matching"):
        made = Environment.create(tmp_path_factory.mktemp("env"))
        if wheel:
            made.install("--no-cache", "--no-deps", "-i", index_of(wheel), "graphbolt")
        if torch:
            version = CELLS[wheel][0] if torch == "matching" else torch
            more = NEIGHBOURS if version == OLD_TORCH else ()
            shared = Environment.shared("graphbolt", f"torch=={version}", *TOOLS, *more)
            (made.packages / "torch.pth").write_text(str(shared.packages))
        return made

    return create
