"""Recorded load, ready to replay."""

from dataclasses import dataclass
from datetime import datetime

from cran_xapp.ran.model import Floats


@dataclass(frozen=True)
class Trace:
    start: datetime
    epoch_s: float
    load: Floats  # (epochs, RUs) in the site's order, from 0 to 1, with no gaps
    notes: tuple[str, ...] = ()  # what was assumed in reading it
