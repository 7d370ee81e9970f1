"""graphbolt beside DGL 2.1.0, on torch 2.2.1. Prints a Markdown table of medians.

python benchmarks/sampling/compare.py [--rounds N] [--wheel FILE] [WORKLOAD…]
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from uv import find_uv_bin

from wheelyard.core import cache

HERE = Path(__file__).resolve().parent
DGL = "torch==2.2.1 dgl==2.1.0 torchdata==0.7.1 numpy<2 setuptools<70 pandas pydantic pyyaml"
LIBRARIES = {"DGL": "dgl.graphbolt", "graphbolt": "graphbolt"}
WORKLOADS = ("hop", "gather", "nodes", "links", "typed", "labor")
THREADS = (1, 2)


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def dgl_python():
    def fill(folder):
        run(find_uv_bin(), "venv", "--allow-existing", "--python", sys.executable, folder)
        run(find_uv_bin(), "pip", "install", "--python", folder, *DGL.split())

    return cache.entry("tests", f"dgl-{cache.key(DGL, sys.executable)}", fill) / "bin/python"


def build_wheel(out):
    command = ["-m", "wheelyard", "build", "--only", "torch-2.2/cpu", "--out", out]
    run(sys.executable, *command, cwd=HERE.parents[1])
    return next(out.rglob("*.whl"))


def table(results):
    lines = ["| | threads | DGL | graphbolt | DGL / graphbolt |", "|---|--:|--:|--:|--:|"]
    for (figure, threads), by_library in sorted(results.items()):
        theirs, ours = (statistics.median(by_library[name]) for name in LIBRARIES)
        cells = [f"{value:,.0f}" if value >= 100 else f"{value:.2f}" for value in (theirs, ours)]
        lines.append(f"| {figure} | {threads} | {' | '.join(cells)} | {theirs / ours:.2f} |")
    return "\n".join(lines)


def compare(folder, wheel, rounds, workloads):
    python = dgl_python()
    run(find_uv_bin(), "pip", "install", "--python", python, "--no-deps", "--target", folder, wheel)
    measure = [python, HERE / "measure.py", folder]
    run(*measure)
    settings = os.environ | {"PYTHONPATH": str(folder), "DGLBACKEND": "pytorch"}
    results = {}
    # The libraries take turns, so that a slow spell of the machine falls on both.
    for _, workload, threads, name in itertools.product(
        range(rounds), workloads, THREADS, LIBRARIES
    ):
        figures = json.loads(run(*measure, workload, LIBRARIES[name], str(threads), env=settings))
        print(workload, name, threads, figures, file=sys.stderr)
        for figure, value in figures.items():
            by_library = results.setdefault((f"{workload}: {figure}", threads), {})
            by_library.setdefault(name, []).append(value)
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--wheel", type=Path, help="a torch-2.2/cpu wheel; the default builds one")
    parser.add_argument("workloads", nargs="*", default=WORKLOADS, help=", ".join(WORKLOADS))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        wheel = arguments.wheel or build_wheel(Path(scratch, "dist"))
        print(table(compare(Path(scratch), wheel, arguments.rounds, arguments.workloads)))
