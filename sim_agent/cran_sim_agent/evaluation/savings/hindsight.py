"""The strongest simple alternative: one fixed setting, chosen after seeing how each would have done."""

from typing import NamedTuple

from cran_xapp.control.policies import Policy


class Trial(NamedTuple):
    """One setting's means over all epochs and seeds."""

    name: str
    score: float
    sla_met: float
    power_w: float
    p95_latency_ms: float
    harmed_share: float  # of all users in all epochs


class Hindsight(NamedTuple):
    label: str  # under which the best one plays
    kind: str  # what each trial is, in a word or two
    trials: list[Trial]
    best: Policy
    account: str  # a sentence that says how it was chosen
