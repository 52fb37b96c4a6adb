"""How a claim is judged. The rules are the same for every claim."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from cran_sim_agent.evaluation.stats import Estimate
from cran_sim_agent.evaluation.tables import Cell, Column, Table
from cran_xapp.errors import listed

REPRODUCED, DIRECTION_ONLY, NOT_REPRODUCED = "reproduced", "direction only", "not reproduced"
TOLERANCE = 0.25
RULES = (
    "Each claim is a set of comparisons between our published forms, paired by seed. A comparison holds if "
    "its 95% interval (Student's t) lies wholly on the claim's side, is reversed if it lies wholly on the "
    "other, and is level otherwise. A claim is not reproduced if any comparison fails. If all hold, it is "
    f"reproduced when our mean margin is within {TOLERANCE:.0%} of the paper's, or the paper gives no "
    "number, and otherwise it is the same in direction only."
)


class Comparison(NamedTuple):
    who: str  # PCHAC's rival, or the methods compared
    what: str
    ours: Estimate  # the margin, positive where the claim holds
    paper: float | None = None


class Claim(NamedTuple):
    source: str
    text: str
    unit: str
    comparisons: Sequence[Comparison]
    caveat: str = ""


def margins(claim: Claim) -> tuple[float, float | None]:
    """Ours and the paper's. Where the paper gives numbers, only the comparisons that have one count."""
    if known := [each for each in claim.comparisons if each.paper is not None]:
        return fmean(each.ours.mean for each in known), fmean(each.paper or 0 for each in known)
    return fmean(each.ours.mean for each in claim.comparisons), None


def verdict(claim: Claim) -> str:
    if not all(each.ours.surely_positive for each in claim.comparisons):
        return NOT_REPRODUCED
    ours, paper = margins(claim)
    return REPRODUCED if paper is None or abs(ours - paper) <= TOLERANCE * abs(paper) else DIRECTION_ONLY


def _outcome(comparison: Comparison) -> str:
    ours = comparison.ours
    return "holds" if ours.surely_positive else "reversed" if ours.surely_negative else "level"


def _evidence(claim: Claim) -> str:
    holding, level, reversed_ = (
        [each.who for each in claim.comparisons if _outcome(each) == outcome]
        for outcome in ("holds", "level", "reversed")
    )
    parts = [f"Holds in {len(holding)} of {len(claim.comparisons)}."]
    for word, whom in (("Level", level), ("Reversed", reversed_)):
        if whom:
            parts.append(f"{word} in {len(whom)}: {listed(dict.fromkeys(whom), 5)}.")
    if claim.unit and not level and not reversed_:
        ours, paper = margins(claim)
        parts.append(
            f"Margin {ours:.3g} {claim.unit}" + ("." if paper is None else f"; the paper's is {paper:.3g}.")
        )
    if against := sum(each.paper is not None and each.paper <= 0 for each in claim.comparisons):
        parts.append(f"The paper's own table fails {against}.")
    return " ".join([*parts, claim.caveat]).strip()


def verdict_table(claims: Sequence[Claim]) -> Table:
    columns = [Column(key, key.capitalize()) for key in ("source", "claim", "verdict", "evidence")]
    rows: list[list[Cell]] = [
        [claim.source, claim.text, verdict(claim), _evidence(claim)] for claim in claims
    ]
    return Table("verdicts", "The paper's claims", columns, rows, RULES)


def comparison_table(claims: Sequence[Claim]) -> Table:
    columns = [
        Column("claim", "Claim"),
        Column("who", "Method"),
        Column("what", "Measure"),
        Column("margin", "Our margin", "+z.3f"),
        Column("paper_margin", "The paper's", "+z.3f"),
        Column("outcome", "Outcome"),
    ]
    rows: list[list[Cell]] = [
        [claim.text, each.who, each.what, each.ours, each.paper, _outcome(each)]
        for claim in claims
        for each in claim.comparisons
    ]
    return Table("comparisons", "Every comparison behind the verdicts", columns, rows)
