"""How a claim is judged. The rules are the same for every claim."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from cran_sim_agent.evaluation.stats import Estimate
from cran_sim_agent.evaluation.tables import Cell, Column, Table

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


def _evidence(claim: Claim) -> str:
    failed = [each for each in claim.comparisons if not each.ours.surely_positive]
    total = len(claim.comparisons)
    reversed_ = [each for each in failed if each.ours.surely_negative]
    counts = {"level": len(failed) - len(reversed_), "reversed": len(reversed_)}
    rest = "".join(f", {word} in {count}" for word, count in counts.items() if count)
    parts = [f"Holds in {total - len(failed)} of {total}{rest}."]
    if failed:
        worst = min(reversed_ or failed, key=lambda each: each.ours.mean)
        parts.append(f"{'Reversed' if reversed_ else 'Level'}: {worst.what}.")
    elif claim.unit:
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
        Column("comparison", "Comparison"),
        Column("margin", "Our margin", "+z.3f"),
        Column("paper_margin", "The paper's", "+z.3f"),
        Column("holds", "Holds"),
    ]
    rows: list[list[Cell]] = [
        [claim.text, each.what, each.ours, each.paper, "yes" if each.ours.surely_positive else "no"]
        for claim in claims
        for each in claim.comparisons
    ]
    return Table("comparisons", "Every comparison behind the verdicts", columns, rows)
