"""Serves the practice RAN: KPM records, Prometheus metrics, O1, its clock, and switches that make it fail."""

import asyncio
import hmac
import json
import socket
import ssl
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Literal

import prometheus_client as prom
from aiohttp import web
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from pydantic import Field

from cran_sim_agent.practice.network import PracticeNetwork, Report
from cran_sim_agent.practice.objects import ManagedObject, managed_objects
from cran_sim_agent.practice.pm_drop import PmDrop
from cran_xapp.control.messages import Message, Shape, parse
from cran_xapp.errors import InputError
from cran_xapp.sim.world import DAY_S, World

TICK_S, KEPT_ORDERS = 0.05, 10_000
_GAUGES = {
    "RRU.PrbTotDl": "ran_prb_dl_percent",
    "RRU.PrbTotUl": "ran_prb_ul_percent",
    "RRC.ConnMean": "ran_connected_users",
    "dl_mbps": "ran_dl_mbps",
    "drop_pct": "ran_drop_percent",
}


class Faults(Message):
    """The body of `PUT /faults`. What it leaves out works."""

    feed: Literal["on", "cut", "frozen"] = "on"
    feed_delay_s: float = Field(0, ge=0, le=DAY_S)  # simulated, before a period is reported
    o1_status: int | None = Field(None, ge=400, le=599)  # every order is refused with this
    sleep_delay_s: float = Field(0, ge=0, le=600)  # before a sleep order is carried out
    reply_delay_s: float = Field(0, ge=0, le=600)  # after any order is
    read_delay_s: float = Field(0, ge=0, le=600)
    deaf: list[str] = Field([])  # cells that take a sleep order and stay on the air
    counters: dict[str, dict[str, float | None]] = Field({})  # by cell or `*`, in place of the truth


class _Step(Message):
    seconds: float = Field(gt=0, le=DAY_S)


class PracticeRan(Collector):
    def __init__(self, world: World, speed: float, files: PmDrop | None, authorization: str | None) -> None:
        """`speed` is simulated seconds for each real one. At 0, only `PUT /clock` moves time."""
        self._site, self._speed, self._files, self._authorization = world.site, speed, files, authorization
        self._objects, self._faults = managed_objects(world.site), Faults()
        self._network = PracticeNetwork(world, self._off)
        self._report, self._delayed = self._network.report, list[Report]()
        self._orders: deque[dict[str, str]] = deque(maxlen=KEPT_ORDERS)
        self._registry = prom.CollectorRegistry()
        self._registry.register(self)

    def serve(self, listener: socket.socket, tls: ssl.SSLContext | None, behind_s: float) -> None:
        """`behind_s` of simulated time pass at once."""
        app = web.Application(client_max_size=1 << 20)
        app.add_routes(
            [
                web.get("/records", self._send_records),
                web.get("/metrics", self._send_metrics),
                web.get("/o1/{path:.+}", self._read),
                web.patch("/o1/{path:.+}", self._patch),
                web.get("/clock", self._send_clock),
                web.put("/clock", self._step),
                web.put("/faults", self._set_faults),
                web.get("/summary", self._send_summary),
            ]
        )

        async def main() -> None:
            await self._publish(self._report)
            runner = web.AppRunner(app, access_log=None, handle_signals=True)
            await runner.setup()
            await web.SockSite(runner, listener, ssl_context=tls).start()
            while True:
                await asyncio.sleep(TICK_S)
                elapsed_s = time.monotonic() - self._ticked_s
                self._ticked_s += elapsed_s
                await self._advance(self._speed * elapsed_s)

        self._ticked_s = time.monotonic() - behind_s
        with suppress(web.GracefulExit):
            asyncio.run(main())

    def summary(self) -> dict[str, object]:
        """Of the epochs that have ended."""
        totals = self._network.totals
        return {
            "epochs": totals.epochs,
            "baseline_kwh": totals.baseline_kwh,
            "saved_kwh": totals.baseline_kwh - totals.used_kwh,
            "harmed_share": totals.harmed_user_epochs / max(totals.user_epochs, 1),
            "off": self._site.names({each.ru for each in self._objects.values() if each.is_off}),
        }

    def summary_line(self) -> str:
        return (
            "Simulated: {epochs:,} epochs, {saved_kwh:,.1f} of {baseline_kwh:,.1f} kWh saved, "
            "{harmed_share:.2%} of users harmed"
        ).format_map(self.summary())

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily(
            "ran_period_end_timestamp_seconds", "The end of the last period.", self._report.end.timestamp()
        )
        for name, metric in _GAUGES.items():
            family = GaugeMetricFamily(metric, f"{name} in the last period.", labels=["cell"])
            for cell, values in self._report.cells.items():
                if name in values:
                    family.add_metric([cell], values[name])
            yield family

    def _off(self) -> frozenset[int]:
        off = (each.ru for each in self._objects.values() if each.is_off)
        return frozenset(ru for ru in off if self._site.ru_ids[ru] not in self._faults.deaf)

    async def _advance(self, seconds: float) -> None:
        self._delayed += self._network.advance(seconds)
        by = self._network.now - timedelta(seconds=self._faults.feed_delay_s)
        due = [each for each in self._delayed if each.end <= by]
        self._delayed = self._delayed[len(due) :]
        for report in due[-1:]:
            await self._publish(report)

    async def _publish(self, report: Report) -> None:
        if self._faults.feed == "on":
            replaced, cells = self._faults.counters, {}
            for cell, values in report.cells.items():
                merged = {**values, **replaced.get("*", {}), **replaced.get(cell, {})}
                cells[cell] = {name: value for name, value in merged.items() if value is not None}
            self._report = Report(report.end, cells)
            if self._files:
                await self._files.drop(self._report)

    def _check_feed(self) -> None:
        if self._faults.feed == "cut":
            raise _error(web.HTTPServiceUnavailable, "the feed is cut")

    async def _send_records(self, _: web.Request) -> web.Response:
        self._check_feed()
        cells = [{"id": cell, "measurements": values} for cell, values in self._report.cells.items()]
        return web.json_response({"measured_at": self._report.end.isoformat(), "cells": cells})

    async def _send_metrics(self, _: web.Request) -> web.Response:
        self._check_feed()
        headers = {"content-type": "text/plain; version=0.0.4"}
        return web.Response(body=prom.generate_latest(self._registry), headers=headers)

    async def _send_clock(self, _: web.Request) -> web.Response:
        return web.json_response({"now": self._network.now.isoformat()})

    async def _send_summary(self, _: web.Request) -> web.Response:
        return web.json_response(self.summary() | {"orders": list(self._orders)})

    async def _step(self, request: web.Request) -> web.Response:
        await self._advance((await _body(request, _Step)).seconds)
        return await self._send_clock(request)

    async def _set_faults(self, request: web.Request) -> web.Response:
        self._faults = await _body(request, Faults)
        return web.json_response(self._faults.model_dump())

    def _object(self, request: web.Request) -> ManagedObject:
        sent = request.headers.get("authorization", "").encode(errors="replace")
        if self._authorization and not hmac.compare_digest(sent, self._authorization.encode()):
            raise _error(web.HTTPUnauthorized, "the token or password is wrong or missing")
        if (found := self._objects.get(request.match_info["path"])) is None:
            raise _error(web.HTTPNotFound, "there is no such managed object")
        return found

    async def _read(self, request: web.Request) -> web.Response:
        found = self._object(request)
        if "attributes" not in request.query:
            raise _error(web.HTTPBadRequest, "the query needs attributes")
        await asyncio.sleep(self._faults.read_delay_s)
        return web.json_response(found.resource(), headers={"etag": found.etag})

    async def _patch(self, request: web.Request) -> web.Response:
        found, faults = self._object(request), self._faults
        if request.content_type != "application/merge-patch+json":
            raise _error(web.HTTPUnsupportedMediaType, "send application/merge-patch+json")
        try:
            to_sleep = found.wanted_off(json.loads(await request.read()))
        except (ValueError, RecursionError) as error:
            raise _error(web.HTTPBadRequest, str(error)) from None
        order = {"cell": self._site.ru_ids[found.ru], "action": "sleep" if to_sleep else "wake"}
        self._orders.append(order)
        if faults.o1_status:
            return web.json_response({"error": {"errorInfo": "told to refuse"}}, status=faults.o1_status)
        await asyncio.sleep(faults.sleep_delay_s * to_sleep)
        if request.headers.get("if-match", found.etag) != found.etag:
            raise _error(web.HTTPPreconditionFailed, "the object has changed")
        found.is_off, found.writes = to_sleep, found.writes + 1
        print(f"{self._network.now:%H:%M:%S} {order['action']} {order['cell']}", flush=True)
        response = web.json_response(found.resource(), headers={"etag": found.etag})
        await asyncio.sleep(faults.reply_delay_s)
        return response


async def _body(request: web.Request, shape: type[Shape]) -> Shape:
    try:
        return parse(shape, await request.read())
    except InputError as error:
        raise _error(web.HTTPBadRequest, str(error)) from None


def _error(kind: type[web.HTTPError], cause: str) -> web.HTTPError:
    return kind(text=json.dumps({"error": {"errorInfo": cause}}), content_type="application/json")
