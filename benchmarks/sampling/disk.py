"""Random rows of a .npy file: DiskBasedFeature beside TorchBasedFeature.from_file.

Run it with a Python that has graphbolt and NumPy, on Linux. Prints a Markdown table of medians.

python benchmarks/sampling/disk.py [--folder DIR] [--gib N] [--rows N] [--rounds N]
"""

import argparse
import os
import resource
import statistics
import tempfile
import time
from pathlib import Path

import numpy
import torch

import graphbolt as gb

WIDTH = 128
BLOCK_ROWS = 1 << 16
FEATURES = {
    "from_file": gb.TorchBasedFeature.from_file,
    "DiskBasedFeature": gb.DiskBasedFeature,
    "num_threads=4": lambda path: gb.DiskBasedFeature(path, num_threads=4),
}


def write(path, gib):
    """Fills the file with real data, since a hole is read with no disk. Gives its rows."""
    block = numpy.random.default_rng(0).random((BLOCK_ROWS, WIDTH), dtype="float32")
    blocks = max(1, int(gib * 2**30) // block.nbytes)
    header = {"descr": "<f4", "fortran_order": False, "shape": (blocks * BLOCK_ROWS, WIDTH)}
    with path.open("wb") as file:
        numpy.lib.format.write_array_header_1_0(file, header)
        for _ in range(blocks):
            file.write(block.data)
        file.flush()
        os.fsync(file.fileno())
    return blocks * BLOCK_ROWS


def evict(path):
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def milliseconds(feature, ids):
    start = time.perf_counter()
    feature.read(ids)
    return (time.perf_counter() - start) * 1000


def mib_from_disk():
    return resource.getrusage(resource.RUSAGE_SELF).ru_inblock * 512 / 2**20


def measure(make, path, ids):
    """A cold read's time and what it took from the disk, then the same read's time again."""
    evict(path)
    feature, before = make(path), mib_from_disk()
    cold = milliseconds(feature, ids)
    read = mib_from_disk() - before
    return cold, read, statistics.median(milliseconds(feature, ids) for _ in range(9))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--folder", default=".", help="on the disk to measure")
    parser.add_argument("--gib", type=float, default=8, help="the file's size")
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 20_000, 200_000])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    print("| rows | feature | cold, ms | from disk, MiB | warm, ms |\n|--:|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        path = Path(folder, "feat.npy")
        count = write(path, arguments.gib)
        for rows in arguments.rows:
            results = {name: [] for name in FEATURES}
            for _ in range(arguments.rounds):
                for name, make in FEATURES.items():
                    results[name].append(measure(make, path, torch.randint(count, (rows,))))
            for name, rounds in results.items():
                cold, read, warm = map(statistics.median, zip(*rounds, strict=True))
                print(f"| {rows:,} | {name} | {cold:,.0f} | {read:,.0f} | {warm:.2f} |", flush=True)


if __name__ == "__main__":
    main()
