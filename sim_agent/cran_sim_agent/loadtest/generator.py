"""Sends requests, on a schedule or as fast as they are answered, and times each."""

import asyncio
import math
import re
import selectors
import ssl
import sys
from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from time import perf_counter, process_time

import aiohttp

TIMEOUT, NOT_SENT = "timeout", "not sent in time"
_SERVER_TIME = re.compile(r"\bdecide;\s*dur=(\d+\.?\d*)")


@dataclass(frozen=True)
class Target:
    url: str
    headers: dict[str, str]
    tls: ssl.SSLContext
    use_proxy: bool


@dataclass(frozen=True)
class Load:
    rate_per_s: float | None  # None saturates
    connections: int
    duration_s: float
    warm_up_s: float
    timeout_s: float


def _packed() -> "array[float]":
    return array("f")


@dataclass
class Samples:
    """The first three have a value for each request that was answered well or given up on."""

    due_s: "array[float]" = field(default_factory=_packed)
    latency_ms: "array[float]" = field(default_factory=_packed)  # from when it was due
    server_ms: "array[float]" = field(default_factory=_packed)  # NaN if the xApp did not say
    timer_lag_ms: "array[float]" = field(default_factory=_packed)  # for those that found a free connection
    errors: Counter[str] = field(default_factory=Counter)
    requests: int = 0
    over_budget: int = 0  # errors included
    queued: int = 0  # due while every connection was busy
    elapsed_s: float = 0
    busy_s: float = 0


def generate(target: Target, bodies: Sequence[bytes], load: Load, budget_ms: float) -> Samples:
    async def run() -> Samples:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=load.connections, ssl=target.tls),
            headers=target.headers | {"content-type": "application/json"},
            skip_auto_headers=("accept", "accept-encoding", "user-agent"),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=load.timeout_s, ceil_threshold=math.inf),
            trust_env=target.use_proxy,
        ) as session:
            await _Phase(session, target.url, bodies, load, budget_ms, load.warm_up_s).run()
            return await _Phase(session, target.url, bodies, load, budget_ms, load.duration_s).run()

    with asyncio.Runner(loop_factory=lambda: _event_loop(load)) as runner:
        return runner.run(run())


def _event_loop(load: Load) -> asyncio.AbstractEventLoop:
    if load.rate_per_s is None and sys.platform != "win32":
        import uvloop

        return uvloop.new_event_loop()
    # uvloop and epoll sleep in whole milliseconds, which is longer than a decision takes.
    return asyncio.SelectorEventLoop(selectors.SelectSelector())


def _busy_s() -> float:
    """Time on a core and, where Linux tells it, time spent waiting for one."""
    stats = Path("/proc/thread-self/schedstat")
    return process_time() + (int(stats.read_text().split()[1]) / 1e9 if stats.exists() else 0)


class _Phase:
    def __init__(
        self,
        session: aiohttp.ClientSession,
        url: str,
        bodies: Sequence[bytes],
        load: Load,
        budget_ms: float,
        duration_s: float,
    ) -> None:
        self._session, self._url, self._bodies, self._load = session, url, bodies, load
        self._budget_ms, self._duration_s = budget_ms, duration_s
        self._samples, self._turns = Samples(), count()
        self._start_s = perf_counter()

    async def run(self) -> Samples:
        samples, busy_s, rate = self._samples, _busy_s(), self._load.rate_per_s
        if rate:
            self._start_s += 0.01  # so that every sender is waiting when the first request is due
        await asyncio.gather(
            *(self._on_schedule(rate) if rate else self._flat_out() for _ in range(self._load.connections))
        )
        samples.elapsed_s = max(perf_counter() - self._start_s, self._duration_s)
        samples.busy_s = _busy_s() - busy_s
        return samples

    async def _flat_out(self) -> None:
        while (now_s := perf_counter()) < self._start_s + self._duration_s:
            await self._send(next(self._turns), now_s)

    async def _on_schedule(self, rate_per_s: float) -> None:
        """A request that has to wait is still timed from when it was due, so a stall shows in full."""
        while (turn := next(self._turns)) < self._duration_s * rate_per_s:
            due_s = self._start_s + turn / rate_per_s
            if (wait_s := due_s - perf_counter()) > 0:
                await asyncio.sleep(wait_s)
                self._samples.timer_lag_ms.append(1000 * (perf_counter() - due_s))
            else:
                self._samples.queued += 1
            if -wait_s > self._load.timeout_s:
                self._note(due_s, math.nan, NOT_SENT)
            else:
                await self._send(turn, due_s)

    async def _send(self, turn: int, due_s: float) -> None:
        body, server_ms, error = self._bodies[turn % len(self._bodies)], math.nan, None
        try:
            async with self._session.post(self._url, data=body, allow_redirects=False) as response:
                reply = await response.read()
            if response.status != 200:
                error = f"HTTP {response.status}"
            elif b'"config"' not in reply:
                error = "not a decision"
            elif timing := _SERVER_TIME.search(",".join(response.headers.getall("server-timing", ()))):
                server_ms = float(timing[1])
        except TimeoutError:
            error = TIMEOUT
        except aiohttp.ClientError:
            error = "connection failed"
        self._note(due_s, server_ms, error)

    def _note(self, due_s: float, server_ms: float, error: str | None) -> None:
        samples, latency_ms = self._samples, 1000 * (perf_counter() - due_s)
        samples.requests += 1
        samples.over_budget += error is not None or latency_ms > self._budget_ms
        if error:
            samples.errors[error] += 1
        # A quick refusal would flatter the percentiles, and so would leaving out a timeout.
        if error in (None, TIMEOUT, NOT_SENT):
            samples.due_s.append(due_s - self._start_s)
            samples.latency_ms.append(latency_ms)
            samples.server_ms.append(server_ms)
