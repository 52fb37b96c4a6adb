"""Joins a RAN to cran-xapp: reads KPM records, asks for a decision, and applies its O1 patches.

It wakes cells before it sleeps others, and wakes every cell at its start, on any failure and at its end.
Without --live it only prints. See docs/going-live.md.
"""

import argparse
import itertools
import os
import signal
import time
from pathlib import Path
from urllib.parse import quote

import httpx

from cran_xapp.ran.site_file import load_site

WAKE = {"attributes": {"energySavingControl": "TO_BE_NOT_ENERGY_SAVING"}}


class Client:
    def __init__(self, args):
        self.args, self.site = args, load_site(args.site)
        self.epoch_s = args.epoch_s or self.site.epoch_s
        token = os.environ.get("CRAN_XAPP_TOKEN")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.xapp = httpx.Client(base_url=args.xapp, headers=headers, timeout=args.timeout_s)
        self.ran = httpx.Client(timeout=args.timeout_s)
        self.state = None
        # The cells that may be asleep. An earlier run may have left any of them so.
        self.asleep = set(self.site.ru_ids) if args.live else set()

    def patch(self, ru_id, patch):
        """Adapt this to your O1 interface."""
        url = self.args.o1.format(id=quote(ru_id, safe=""))
        headers = {"Content-Type": "application/merge-patch+json"}
        self.asleep.add(ru_id)  # until the RAN confirms that it is awake
        self.ran.patch(url, json=patch, headers=headers).raise_for_status()
        if patch == WAKE:
            self.asleep.remove(ru_id)

    def wake_all(self):
        for ru_id in sorted(self.asleep):
            try:
                self.patch(ru_id, WAKE)
            except httpx.HTTPError as error:
                print(f"could not wake {ru_id}: {error}", flush=True)

    def epoch(self):
        records = self.ran.get(self.args.records).raise_for_status().json()  # adapt this to your KPM feed
        request = {
            "site": self.site.name,
            "cells": records["cells"],
            "measured_at": records["measured_at"],
            "epoch_s": self.epoch_s,
            "current": {"asleep": sorted(self.asleep)},
            "state": self.state,
        }
        response = self.xapp.post("/decide/kpm", json=request)
        if not response.is_success:
            raise ValueError(f"the xApp answered {response.status_code}: {response.text[:300]}")
        reply = response.json()
        self.state = reply["state"]
        if self.args.live:
            for order in reply["o1"]:  # wakes come first
                if reply["wake"] and [order["id"]] == reply["sleep"][:1]:
                    time.sleep(self.args.wake_s)
                self.patch(order["id"], order["patch"])
        print("asleep:", reply["config"]["asleep"], *(each["code"] for each in reply["reasons"]), flush=True)

    def run(self):
        self.wake_all()
        try:
            for _ in range(self.args.epochs) if self.args.epochs else itertools.count():
                next_s = time.monotonic() + self.epoch_s
                try:
                    self.epoch()
                except Exception as error:  # whatever went wrong, awake is safe
                    print(f"waking every cell: {error}", flush=True)
                    self.wake_all()
                time.sleep(max(next_s - time.monotonic(), 0))
        except KeyboardInterrupt:
            pass
        finally:
            self.wake_all()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--site", type=Path, help="the xApp's site file")
    parser.add_argument("--xapp", required=True, help="the xApp's URL")
    parser.add_argument("--records", required=True, help="the URL of the latest KPM records")
    parser.add_argument("--o1", required=True, help="the URL of a cell's CESManagementFunction, with {id}")
    parser.add_argument("--live", action="store_true", help="apply the decisions")
    parser.add_argument("--epochs", type=int, help="stop after this many")
    parser.add_argument("--epoch-s", type=float, help="the period, if not the site's")
    parser.add_argument("--wake-s", type=float, default=0.05, help="how long a cell takes to wake")
    parser.add_argument("--timeout-s", type=float, default=2)
    for stop in (signal.SIGTERM, signal.SIGHUP):  # the second is a closed terminal or a lost connection
        if signal.getsignal(stop) != signal.SIG_IGN:  # nohup asks to carry on
            signal.signal(stop, signal.default_int_handler)
    Client(parser.parse_args()).run()
