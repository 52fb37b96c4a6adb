"""Reads a month of quarter-hours for 5,000 cells, beside a bare `polars.read_csv` of the same file.

python benchmarks/reading.py [long|wide] [CELLS]
"""

import resource
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from cran_xapp.files.series import read_series

INTERVALS, ROUNDS = 30 * 96, 7
READERS = {"bare": pl.read_csv, "ours": lambda path: read_series(path, {})}


def write(path, shape, cells):
    rng, start = np.random.default_rng(0), datetime(2026, 3, 1, tzinfo=UTC)
    times = pl.Series([f"{start + timedelta(minutes=15 * at):%Y-%m-%d %H:%M}" for at in range(INTERVALS)])
    names = pl.Series([f"cell-{at}" for at in range(cells)])
    loads, users = (rng.uniform(0, top, (INTERVALS, cells)).round(1) for top in (100, 40))
    if shape == "wide":
        columns = {"time": times} | {f"{name} (%)": own for name, own in zip(names, loads.T, strict=True)}
    else:
        time_of, cell_of = np.divmod(np.arange(loads.size), cells)
        columns = {"time": times.gather(time_of), "cell": names.gather(cell_of)}
        columns |= {"RRU.PrbTotDl": loads.ravel(), "RRC.ConnMean": users.ravel()}
    pl.DataFrame(columns).write_csv(path)


def peak_gb(path):
    """In a process of its own, which has not made the file."""
    code = "import pathlib, sys, cran_xapp.files.series as s; s.read_series(pathlib.Path(sys.argv[1]), {})"
    subprocess.run([sys.executable, "-c", code, path], check=True)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9


def main(shape="long", cells="5000"):
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "counters.csv"), shape, int(cells))
        times_s = {name: [] for name in READERS}
        for _ in range(ROUNDS):
            for name, read in READERS.items():
                start = time.perf_counter()
                read(path)
                times_s[name].append(time.perf_counter() - start)
        bare_s, ours_s = map(median, times_s.values())
        print(f"{path.stat().st_size / 1e6:.0f} MB: bare {bare_s:.2f} s, ours {ours_s:.2f} s")
        print(f"{ours_s / bare_s:.2f} times as long, in {peak_gb(path):.2f} GB")


if __name__ == "__main__":
    main(*sys.argv[1:])
