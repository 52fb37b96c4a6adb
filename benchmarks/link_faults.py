"""How soon the town's cells are awake after each fault, in real time with epochs of 10 s.

Run `PYTHONPATH=tests python benchmarks/link_faults.py`.
"""

import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from commands import cran_xapp
from links import CES, Link, Ran
from servers import Xapp

EPOCH_S = 10
ALL_FULL = {"*": {"RRU.PrbTotDl": 90}}


def trial(name: str, folder: Path) -> str:
    with ExitStack() as running:
        ran = running.enter_context(Ran(folder, "--real-time", "--set", f"epoch_s={EPOCH_S}"))
        options = ["--site", "town", "--epoch-s", EPOCH_S, "--timeout-s", 1, "--live"]
        options += ["--records", f"{ran.url}/records", "--o1", ran.url + CES]
        if name == "xApp killed":
            running.callback((xapp := Xapp(folder, "--site", "town")).stop)
            options += ["--xapp", xapp.url]
        link = running.enter_context(Link(folder / "state", *options))
        link.wait("applied", 2)
        slept, since_s = ran.off(), None
        match name:
            case "feed cut" | "feed frozen":
                ran.fail(feed=name.split()[1])
                # The link can first see it when the next period is due.
                since_s = (
                    datetime.fromisoformat(link.events("period")[-1]["measured_at"]).timestamp() + EPOCH_S
                )
            case "xApp killed":
                xapp.kill()
            case "O1 silent":
                ran.fail(read_delay_s=60, reply_delay_s=60)
            case "O1 refusing, from its recovery":
                ran.fail(o1_status=503, counters=ALL_FULL)
                link.wait("fault", 2)
                ran.fail(counters=ALL_FULL)
                since_s = time.time()
            case "link killed, from its restart":
                link.kill()
                since_s, link = time.time(), running.enter_context(Link(link.state, *options))
            case "link killed, from cran-xapp wake":
                link.kill()
                since_s = time.time()
                cran_xapp("wake", "--state", link.state)
        since_s = since_s or datetime.fromisoformat(link.wait("fault")["time"]).timestamp()
        link.until(lambda: not ran.off())
        took_s, orders = time.time() - since_s, Counter(ran.orders())
        missing = orders - Counter(link.journalled())
        return (
            f"{len(slept)} awake in {took_s:.1f} s; {missing.total()} of {orders.total()} orders unjournalled"
        )


if __name__ == "__main__":
    for fault in (
        "feed cut",
        "feed frozen",
        "xApp killed",
        "O1 silent",
        "O1 refusing, from its recovery",
        "link killed, from its restart",
        "link killed, from cran-xapp wake",
    ):
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{fault}: {trial(fault, Path(scratch))}", flush=True)
