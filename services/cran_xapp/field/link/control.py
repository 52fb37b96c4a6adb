"""Holds a site: alone, and with every cell that we slept awake at the start and at the end."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import httpx
import platformdirs

from cran_xapp.errors import CranError, InputError, listed
from cran_xapp.field.link.clock import Clock
from cran_xapp.field.link.journal import Journal, sole_control
from cran_xapp.field.link.provisioning import Provisioning, Target
from cran_xapp.field.link.record import Record
from cran_xapp.field.link.switchboard import Switchboard
from cran_xapp.field.peer import Peer, origin
from cran_xapp.field.stop import Stop

JOURNAL, RECORD, SHADOW_RECORD = "journal.jsonl", "record.jsonl", "shadow.jsonl"
LOCK = "lock"


class StillAsleepError(CranError):
    exit_status = 1


class O1Options(NamedTuple):
    connect: Callable[[httpx.URL], Peer]
    settle_s: float
    trust_etag: bool


def usual_folder(site_name: str) -> Path:
    return platformdirs.user_data_path("cran-xapp") / "run" / f"site-{quote(site_name, safe='')}"


@contextmanager
def in_control(
    folder: Path,
    targets: Mapping[str, Target],
    o1: O1Options,
    record: Record,
    clock: Clock,
    stop: Stop,
    site_name: str | None,
) -> Iterator[Switchboard | None]:
    """Wakes go to the addresses in the journal, which `targets` replace only for a wake by hand.

    That has no `site_name`, and gets None if there is no cell to address.
    """
    with ExitStack() as held:
        held.enter_context(sole_control(folder / LOCK))
        journal = Journal(folder / JOURNAL, clock)
        if journal.damaged_lines:
            record.say(
                f"{journal.path} has damaged lines, as after a crash in writing one: {journal.damaged_lines}"
            )
        for cell in journal.ours().keys() & targets.keys() if site_name is None else ():
            journal.write("readdress", cell, target=targets[cell], etag=None)
        servers = {origin(each.url) for each in (*targets.values(), *journal.ours().values())}
        if len(servers) > 1:
            theirs = listed(sorted({origin(each.url) for each in journal.ours().values()}))
            raise InputError(
                f"{journal.path} has cells asleep at {theirs}; run cran-xapp wake first, "
                "with --o1 if that server has moved",
                "--o1",
            )
        if not servers:
            yield None
            return
        server = servers.pop()
        peer = held.enter_context(o1.connect(httpx.URL(server)))
        board = Switchboard(Provisioning(peer), journal, record, stop, o1.settle_s, o1.trust_etag)
        try:
            _wake_all(board, record, "an earlier run left asleep")
            if site_name is not None:
                # This one stops a second runner on this machine that was given another folder.
                key = hashlib.sha256(f"{server} {site_name}".encode()).hexdigest()[:16]
                held.enter_context(sole_control(Path(tempfile.gettempdir(), f"cran-xapp-{key}.lock")))
            yield board
        finally:
            _wake_all(board, record, "still sleep")
            if left := board.finish():
                raise StillAsleepError(
                    f"{listed(sorted(left))} may still be asleep ({left[min(left)]}); "
                    "the journal keeps them, so run cran-xapp wake when O1 works"
                )


def _wake_all(board: Switchboard, record: Record, which: str) -> None:
    if cells := sorted(board.journal.ours()):
        record.say(f"waking the cells that {which}: {listed(cells, 4)}")
        board.wake_all(0)
