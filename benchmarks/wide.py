"""Times every command and route on a usual input and on one ten times the size. Loopback only.

python benchmarks/wide.py [--seed N]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import numpy as np

from cran_xapp.sim.random_site import random_site

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from servers import Xapp

SIZES = (10, 100)  # RUs
EPOCHS = 96
CALLS = 20
A1_PATH = "/A1-P/v2/policytypes/ORAN_EnergySaving_3.0.0/policies"


def write_inputs(folder, n_rus, seed):
    """Writes a site, its positions, a day of counters and a request. Returns each epoch's loads."""
    site, rng = random_site(n_rus, seed), np.random.default_rng(seed)
    (folder / "site.json").write_text(json.dumps(site.model_dump(exclude_none=True)))
    (folder / "rus.csv").write_text("id,x_m,y_m\n" + "".join(f"{r.id},{r.x_m},{r.y_m}\n" for r in site.rus))
    busy = 0.03 + 0.3 * np.sin(np.pi * np.arange(EPOCHS) / EPOCHS) ** 2
    loads = (busy[:, None] * rng.uniform(0.4, 1.4, (EPOCHS, n_rus))).round(3).tolist()
    start = datetime(2026, 1, 1, tzinfo=UTC)
    rows = (
        f"{start + timedelta(minutes=15 * epoch):%Y-%m-%d %H:%M},{ru_id},{100 * load:.1f},{80 * load:.1f}\n"
        for epoch, row in enumerate(loads)
        for ru_id, load in zip(site.ru_ids, row, strict=True)
    )
    (folder / "counters.csv").write_text("time,cell,RRU.PrbTotDl,RRC.ConnMean\n" + "".join(rows))
    (folder / "request.json").write_text(json.dumps(snapshot(loads[24])))
    return loads


def snapshot(loads):
    return {"ru_load": loads, "connected": 80 * sum(loads)}


def kpm(loads):
    values = ({"RRU.PrbTotDl": 100 * load, "RRC.ConnMean": 80 * load} for load in loads)
    return {"cells": [{"nci": at + 1, "measurements": each} for at, each in enumerate(values)]}


def a1_policy(n_rus):
    cells = [{"plmnId": {"mcc": "001", "mnc": "01"}, "cId": {"ncI": at + 1}} for at in range(n_rus)]
    keep = {"operationalCells": cells[: n_rus // 5], "operationalPreference": "FORBID"}
    return {"scope": {"cellIdList": cells}, "esResources": [keep]}


def time_routes(xapp, loads):
    """Seconds, as the median of varied calls through httpx."""
    day, policy = loads[:: EPOCHS // CALLS], a1_policy(len(loads[0]))
    calls = {
        "POST /decide": [("POST", "/decide", snapshot(each)) for each in day],
        "POST /decide, explain": [("POST", "/decide", snapshot(each) | {"explain": True}) for each in day],
        "POST /decide/kpm": [("POST", "/decide/kpm", kpm(each)) for each in day],
        "POST /decide/batch of 96": [("POST", "/decide/batch", {"requests": [*map(snapshot, loads)]})] * 3,
        "POST /pareto": [("POST", "/pareto", snapshot(each)) for each in day[::3]],
        "A1 PUT": [("PUT", f"{A1_PATH}/p{at}", policy) for at in range(CALLS)],
        "A1 status": [("GET", f"{A1_PATH}/p{at}/status", None) for at in range(CALLS)],
        "A1 DELETE": [("DELETE", f"{A1_PATH}/p{at}", None) for at in range(CALLS)],
        "GET /metrics": [("GET", "/metrics", None)] * CALLS,
    }
    for name, requests in calls.items():
        replies = (xapp.client.request(method, path, json=body) for method, path, body in requests)
        yield name, median(each.raise_for_status().elapsed.total_seconds() for each in replies)


def time_commands(folder, url):
    """Seconds, as the quicker of two runs, since the first may compile."""
    agent = f"cran-sim run --url {url} --site site.json --policy pchac --interval 0 --port 0"
    commands = {
        "cran-xapp --help": "cran-xapp --help",
        "cran-sim --help": "cran-sim --help",
        "cran-xapp decide": "cran-xapp decide request.json --site site.json",
        "cran-xapp site": "cran-xapp site rus.csv --extends reference",
        "cran-xapp replay, a day": "cran-xapp replay counters.csv --site site.json",
        "cran-xapp train dqn --steps 2": "cran-xapp train dqn --site site.json --steps 2 --force",
        "cran-sim run, a day": f"{agent} --epochs {EPOCHS}",
        "cran-sim run --trace, a day": f"{agent} --trace counters.csv",
        "cran-sim evaluate --seeds 2": "cran-sim evaluate --site site.json --seeds 2",
    }
    for name, command in commands.items():
        (program, *args), times_s = command.split(), []
        for _ in range(2):
            started_s = time.perf_counter()
            subprocess.run(
                [Path(sys.executable).parent / program, *args], cwd=folder, check=True, capture_output=True
            )
            times_s.append(time.perf_counter() - started_s)
        yield name, min(times_s)


def measure(n_rus, seed):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        loads = write_inputs(folder, n_rus, seed)
        xapp = Xapp(folder, "--site", folder / "site.json")
        try:
            return dict(time_routes(xapp, loads)) | dict(time_commands(folder, xapp.url))
        finally:
            xapp.stop()


def shown(time_s):
    return f"{time_s:.1f} s" if time_s >= 1 else f"{1000 * time_s:.3g} ms"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=77, help="of the random sites and their traffic")
results = [measure(n_rus, parser.parse_args().seed) for n_rus in SIZES]
print("| | " + " | ".join(f"{n_rus} RUs" for n_rus in SIZES) + " |\n|---|---|---|")
for name in results[0]:
    print(f"| `{name}` | " + " | ".join(shown(result[name]) for result in results) + " |")
