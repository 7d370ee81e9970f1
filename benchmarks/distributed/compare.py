"""A partitioned graph beside one process: memory, traffic and time. Prints Markdown tables.

python benchmarks/distributed/compare.py [--locality SHARE] [--rounds N] [FOLDER]

Run it on Linux, with graphbolt[metis] installed. What FOLDER already holds is not made again.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

MEASURE = Path(__file__).with_name("measure.py")
METHODS = ("metis", "random")
TORCHRUN = ["-m", "torch.distributed.run", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]


def measure(*arguments, ranks=None):
    """The figures of each process."""
    launcher = [*TORCHRUN, "--local-addr=127.0.0.1", f"--nproc-per-node={ranks}"] if ranks else []
    command = [sys.executable, *launcher, MEASURE, *map(str, arguments)]
    settings = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=settings)
    figures = json.loads(done.stdout)
    print(*arguments, ranks, figures, file=sys.stderr)
    return figures


def prepared(folder, locality):
    """The figures of each partitioning."""
    if not (folder / "graph").exists():
        measure("write", folder, locality)
    cuts = {}
    for parts in (2, 4):
        for method in METHODS:
            note = folder / f"{method}-{parts}.figures"
            if not note.exists():
                note.write_text(json.dumps(measure("partition", folder, method, parts)))
            cuts[method, parts] = json.loads(note.read_text())
    return cuts


def row(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def report(folder, locality, rounds):
    cuts = prepared(folder, locality)
    alone = {threads: measure("alone", folder, threads, rounds) for threads in (1, 2)}
    together = {key: measure("rank", folder, key[0], rounds, ranks=key[1]) for key in cuts}

    print(
        row("cut", "parts", "time, s", "peak memory, MB", "edges cut"),
        "|---|--:|--:|--:|--:|",
        sep="\n",
    )
    for key, cut in cuts.items():
        print(row(*key, f"{cut['seconds']:.0f}", f"{cut['peak']:,.0f}", f"{cut['cut']:.0%}"))

    titles = ("held, MB", "of one process's", "peak, MB", "sent for a batch, MB", "epoch, s")
    print("", row("", *titles), "|---|--:|--:|--:|--:|--:|", sep="\n")
    runs = {f"one process, {count} thread(s)": [each] for count, each in alone.items()}
    runs |= {f"{ranks} ranks, {method}": each for (method, ranks), each in together.items()}
    for name, processes in runs.items():
        held, peak, seconds = (
            max(each[key] for each in processes) for key in ("held", "peak", "epoch")
        )
        sent = statistics.mean(each["sent"] for each in processes)
        share = held / alone[1]["held"]
        print(
            row(name, f"{held:.0f}", f"{share:.0%}", f"{peak:.0f}", f"{sent:.1f}", f"{seconds:.2f}")
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locality", type=float, default=0.9, help="edges within a community")
    parser.add_argument("--rounds", type=int, default=5, help="epochs, of which the median counts")
    parser.add_argument("folder", nargs="?", type=Path, help="keeps the data; it takes 4 GB")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        report(arguments.folder or Path(scratch), arguments.locality, arguments.rounds)
