"""Checks that a million decisions leave memory flat, and that a 200 MB body is refused quickly and cheaply.

Starts its own service on loopback. Exits with 1 if a check fails.
"""

import argparse
import asyncio
import json
import random
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from servers import Xapp

CALLERS = 8
ROUNDS = 10
FLAT_MB = 5
BODY_MB, BODY_S, BODY_GROWTH_MB = 200, 1.0, 20


def rss_mb(xapp):
    return psutil.Process(xapp.process.pid).memory_info().rss / 1e6


async def call(session, policies, count, rng):
    """Ever new telemetry, measured under the last reply and with its state."""
    last = {}
    for _ in range(count):
        level, asleep = rng.uniform(0.02, 0.5), last.get("current", {}).get("asleep", [])
        load = [0 if f"ru-{ru}" in asleep else round(level * rng.uniform(0.3, 1.7), 4) for ru in range(10)]
        request = {"ru_load": load, "connected": 90 * sum(load), "policy": rng.choice(policies), **last}
        async with session.post("/decide", json=request, raise_for_status=True) as response:
            reply = await response.json()
        # Starting afresh now and then lets RUs that were on hold sleep again.
        last = {"current": reply["config"], "state": reply["state"]} if rng.random() < 0.8 else {}


async def decide(xapp, decisions):
    """The service's memory after each tenth of the decisions."""
    policies, sizes_mb = xapp.client.get("/sites").json()["sites"][0]["policies"], []
    rng, each = random.Random(1), -(-decisions // (ROUNDS * CALLERS))
    async with aiohttp.ClientSession(xapp.url) as session:
        for done in range(1, ROUNDS + 1):
            await asyncio.gather(*(call(session, policies, each, rng) for _ in range(CALLERS)))
            xapp.client.get("/metrics")
            sizes_mb.append(round(rss_mb(xapp), 1))
            print(f"{done * each * CALLERS:>9,} decisions: {sizes_mb[-1]} MB", file=sys.stderr)
    return sizes_mb


def refuse(xapp, path, chunked):
    """The client sends the whole body before it reads the reply, which is the slowest case."""
    sizes_mb, megabyte = [], b" " * 1_000_000

    def body():
        for _ in range(BODY_MB):
            sizes_mb.append(rss_mb(xapp))
            yield megabyte

    headers, started_s = {} if chunked else {"content-length": str(BODY_MB * 1_000_000)}, time.perf_counter()
    status = xapp.client.post(path, content=body(), headers=headers).status_code
    took_s, growth_mb = round(time.perf_counter() - started_s, 3), round(max(sizes_mb) - sizes_mb[0], 1)
    passed = status == 413 and took_s <= BODY_S and growth_mb <= BODY_GROWTH_MB
    return {"path": path, "chunked": chunked, "seconds": took_s, "growth_mb": growth_mb, "passed": passed}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=1_000_000)
    decisions = parser.parse_args().decisions
    with tempfile.TemporaryDirectory() as folder:
        xapp = Xapp(Path(folder))
        try:
            sizes_mb = asyncio.run(decide(xapp, decisions))
            counted = int(xapp.metric("cran_xapp_decisions_total"))
            paths = ("/decide", "/decide/batch")
            bodies = [refuse(xapp, path, chunked) for path in paths for chunked in (False, True)]
        finally:
            xapp.stop()
    growth_mb = round(max(sizes_mb) - sizes_mb[0], 1)
    passed = growth_mb <= FLAT_MB and all(body["passed"] for body in bodies)
    memory = {"decisions": counted, "first_tenth_mb": sizes_mb[0], "growth_mb": growth_mb}
    print(json.dumps({"memory": memory, "large_bodies": bodies, "passed": passed}, indent=2))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
