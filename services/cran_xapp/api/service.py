"""What the routes of one worker share: its controllers, standing intents, metrics and threads."""

import asyncio
import gc
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from time import perf_counter
from typing import Annotated, TypeVar

import anyio.from_thread
import anyio.to_thread
from fastapi import Depends, Request

from cran_xapp.api.a1.book import POLL_S, Book
from cran_xapp.api.a1.sqlite_store import SqliteStore
from cran_xapp.api.a1.store import Store, StoreDownError, UnusableStoreError
from cran_xapp.api.logs import log
from cran_xapp.api.metrics import Metrics
from cran_xapp.api.options import Options
from cran_xapp.api.problems import RefusalError, unavailable
from cran_xapp.control.catalog import Catalog
from cran_xapp.control.intent import NO_INTENT, Intent
from cran_xapp.control.messages import DecideReply, DecideRequest
from cran_xapp.errors import InputError

WARM_WAIT_S = 5
# A batch is decided in slices of this many RUs, and stops between two if its caller has gone.
SLICE_RUS = 2560
Result = TypeVar("Result")


class Lane:
    """Threads for work that would stall the event loop, behind a queue of limited length.

    Cancelled work leaves the queue. If it has begun, it keeps its thread until it ends or checks.
    """

    def __init__(self, threads: int, max_waiting: int) -> None:
        self._limiter = anyio.CapacityLimiter(threads)
        self._room = threads + max_waiting

    async def run(self, work: Callable[[], Result]) -> Result:
        if self._room == 0:
            raise unavailable("too many large requests are waiting; try again, or add workers")
        self._room -= 1
        try:
            return await anyio.to_thread.run_sync(work, limiter=self._limiter, abandon_on_cancel=True)
        finally:
            self._room += 1


class Service:
    catalog: Catalog  # there once `warm` is set

    def __init__(self, options: Options, store: Store) -> None:
        self.options = options
        self.metrics = Metrics(options.workers_dir)
        self.book = Book(store, options.sites, self.metrics)
        self.stopping = threading.Event()
        self.warm = asyncio.Event()
        # Two lanes, so that a large site's decision never queues behind batches.
        self.single_lane = Lane(threads=4, max_waiting=1024)
        self.bulk_lane = Lane(threads=2, max_waiting=64)
        self.store_lane = Lane(threads=16, max_waiting=256)

    async def warm_up(self) -> None:
        started_s = perf_counter()
        await self._load_a1_policies()
        self.catalog = await self.bulk_lane.run(self._load)
        for controller in self.catalog.controllers.values():
            self.metrics.announce(controller.site, controller.policies)
        # What start-up made stays for good; a full collection would pause for tens of milliseconds on it.
        gc.freeze()
        self.warm.set()
        if self.options.workers_dir:
            (self.options.workers_dir / f"{os.getpid()}.warm").touch()
        sites, took_s = list(self.catalog.controllers), round(perf_counter() - started_s, 2)
        log("ready", "Ready to decide", sites=sites, guard=self.options.guard, warm_up_s=took_s)

    async def _load_a1_policies(self) -> None:
        """A worker that has never seen the policies could put a protected cell to sleep, so it waits."""
        store = self.book.store
        while True:
            try:
                await self.store_lane.run(self.book.refresh)
                break
            except UnusableStoreError:
                raise
            except StoreDownError:
                # With nowhere to make the file, there is no policy to miss.
                if isinstance(store, SqliteStore) and not os.access(store.path, os.F_OK):
                    break
                await asyncio.sleep(POLL_S)
        threading.Thread(target=self.book.follow, args=[self.stopping], daemon=True).start()

    def _load(self) -> Catalog:
        catalog = Catalog(self.options.sites, self.options.models_dir, self.options.guard)
        catalog.warm_up()
        return catalog

    def is_ready(self) -> bool:
        """Speaks for all workers, since any of them may get the next request."""
        shared = self.options.workers_dir
        return self.warm.is_set() and (not shared or len([*shared.glob("*.warm")]) >= self.options.workers)

    async def until_warm(self) -> None:
        if not self.warm.is_set() and self.book.trouble is None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.warm.wait(), WARM_WAIT_S)
        if not self.warm.is_set():
            raise self.not_ready()

    def not_ready(self) -> RefusalError:
        # The health routes are open to all, so the store's address stays in the log.
        cause = "the policy store has not answered yet" if self.book.trouble else "still warming up"
        return unavailable(f"{cause}; wait until GET /ric/v1/health/ready answers 200")

    def intent(self, site: str) -> Intent:
        """What the A1 policies ask of a site now."""
        return self.book.snapshot.intents.get(site, NO_INTENT)

    def decide(self, request: DecideRequest) -> DecideReply:
        """One decision under the A1 policies, counted in the metrics. Any thread may call it."""
        started_s = perf_counter()
        controller = self.catalog.controller(request.site)
        site = controller.site.name
        reply = controller.decide(request, self.intent(site))
        self.metrics.duration(request.policy).observe(perf_counter() - started_s)
        self.metrics.decided(site, request.policy, [reply])
        return reply

    def decide_many(self, requests: Sequence[DecideRequest]) -> list[DecideReply | InputError]:
        """As `decide` for each. Only a lane's thread may call it."""
        groups: defaultdict[tuple[str | None, str], list[int]] = defaultdict(list)
        for at, request in enumerate(requests):
            groups[request.site, request.policy].append(at)
        results: dict[int, DecideReply | InputError] = {}
        for (name, policy), places in groups.items():
            try:
                controller = self.catalog.controller(name)
            except InputError as error:
                results |= dict.fromkeys(places, error)
                continue
            site, size = controller.site.name, max(SLICE_RUS // len(controller.site.rus), 1)
            intent = self.intent(site)
            for part in (places[start : start + size] for start in range(0, len(places), size)):
                anyio.from_thread.check_cancelled()
                outcomes = controller.decide_many([requests[at] for at in part], intent)
                results.update(zip(part, outcomes, strict=True))
                if replies := [each for each in outcomes if not isinstance(each, InputError)]:
                    self.metrics.decided(site, policy, replies)
        return [results[at] for at in range(len(requests))]


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _warm_service(request: Request) -> Service:
    service = await _service(request)
    await service.until_warm()
    return service


AnyService = Annotated[Service, Depends(_service)]
WarmService = Annotated[Service, Depends(_warm_service)]
