"""The run's time: the machine's, or in a rehearsal that of the practice RAN."""

import time
from contextlib import suppress
from datetime import UTC, datetime

import httpx
from pydantic import AwareDatetime, BaseModel, ValidationError

from cran_xapp.errors import CranError, InputError
from cran_xapp.field.peer import Peer


def stamp(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).isoformat().replace("+00:00", "Z")


class Clock:
    def sync(self) -> None:
        """Called before each look at the feed, and after orders."""

    def now_s(self) -> float:
        return time.time()

    def steady_s(self) -> float:
        """For timers, since it never goes back."""
        return time.monotonic()


class _Reading(BaseModel):
    now: AwareDatetime


class PracticeClock(Clock):
    """Stands still between readings. While its server is silent, it runs as the machine's does."""

    def __init__(self, peer: Peer, url: httpx.URL) -> None:
        self._peer, self._url = peer, url
        self._now_s, self._steady_s, self._read_at_s = self._read_s(), 0.0, time.monotonic()

    def sync(self) -> None:
        now_s = self._now_s + time.monotonic() - self._read_at_s
        with suppress(CranError):
            now_s = self._read_s()
        self._steady_s += max(now_s - self._now_s, 0)
        self._now_s, self._read_at_s = now_s, time.monotonic()

    def now_s(self) -> float:
        return self._now_s

    def steady_s(self) -> float:
        return self._steady_s

    def _read_s(self) -> float:
        try:
            return _Reading.model_validate_json(self._peer.call("GET", self._url).content).now.timestamp()
        except ValidationError:
            raise InputError(
                f"{self._peer.url} tells no time; give the /clock of cran-sim ran", "--clock"
            ) from None
