"""A simulated RAN on loopback, to rehearse docs/going-live.md with. It prints each patch that it is sent.

GET /records plays 15 minutes of a day and gives their KPM records. PATCH /cells/ID sleeps or wakes a cell.
"""

import argparse
import json
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import unquote

from cran_xapp.ran.site_file import load_site
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World


class Ran(HTTPServer):
    def __init__(self, site, port):
        self.site, self.world, self.asleep = site, World(site, make_scenario("day"), seed=0), set()
        self.snapshots = iter(self.world)
        self.records()  # loads the simulator's kernel
        super().__init__(("127.0.0.1", port), Handler)

    def records(self):
        config = self.site.baseline_config._replace(asleep=frozenset(self.asleep))
        outcome = self.world.network.evaluate(next(self.snapshots).links, config)
        counters = zip(self.site.ru_ids, outcome.dl_load.tolist(), outcome.connected.tolist(), strict=True)
        cells = [
            {"id": ru_id, "measurements": {"RRU.PrbTotDl": min(100 * load, 100), "RRC.ConnMean": users}}
            for ru_id, load, users in counters
        ]
        return {"measured_at": datetime.now(UTC).isoformat(), "cells": cells}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, self.server.records())

    def do_PATCH(self):
        patch = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        ru_id, control = (
            unquote(self.path.removeprefix("/cells/")),
            patch["attributes"]["energySavingControl"],
        )
        if (ru := self.server.site.ru_index.get(ru_id)) is None:
            return self.answer(404, {"detail": "no such cell"})
        (self.server.asleep.add if control == "TO_BE_ENERGY_SAVING" else self.server.asleep.discard)(ru)
        print(ru_id, control, flush=True)
        self.answer(200, patch)

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--site", type=Path)
    parser.add_argument("--port", type=int, default=8091)
    args = parser.parse_args()
    with Ran(load_site(args.site), args.port) as ran, suppress(KeyboardInterrupt):
        print(f"Listening on http://127.0.0.1:{ran.server_port}", flush=True)
        ran.serve_forever()
