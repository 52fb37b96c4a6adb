"""All that the report says, before it is put into a page or a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from cran_xapp.control.controller import Controller
from cran_xapp.control.rule_grid import thriftiest
from cran_xapp.field.comparison import Trial
from cran_xapp.field.logbook import DAY_S, Logbook, Totals
from cran_xapp.field.report.causes import Cause, causes
from cran_xapp.field.report.savings import Rates, Savings, savings_of
from cran_xapp.ran.settings import Thresholds


@dataclass(frozen=True)
class Findings:
    """The logbook must have a judged decision. With no `trials`, nothing is compared."""

    controller: Controller
    policy: str
    logbook: Logbook
    rates: Rates
    trials: Sequence[Trial] = ()
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()  # sentences for the top of the page
    taken: bool = False  # the decisions were really applied, not replayed

    def savings(self, totals: Totals) -> Savings:
        return savings_of(totals, self.logbook.zone, self.logbook.meters.error)

    def daily_switches(self, totals: Totals) -> float:
        """For each cell that may sleep."""
        cell_days = len(self.controller.site.sleep_rule.candidates) * totals.sum("interval_s") / DAY_S
        return totals.sum("switches") / (cell_days or 1)

    @cached_property
    def ours(self) -> Savings:
        return self.savings(self.logbook.totals)

    @cached_property
    def penalties(self) -> list[Trial]:
        """PCHAC's trials, from the boldest."""
        trials = [each for each in self.trials if not isinstance(each.setting, Thresholds)]
        if trials and self.policy == "pchac":
            trials.append(Trial(self.controller.site.sla.harm_penalty, self.logbook.totals))
        return sorted(trials, key=lambda each: each.setting)  # type: ignore[arg-type, return-value]

    @cached_property
    def rules(self) -> list[Trial]:
        return [each for each in self.trials if isinstance(each.setting, Thresholds)]

    def rule_within(self, harmed_share: float) -> Trial | None:
        """The layer rule at its best, with no more harm than this."""
        return thriftiest(self.rules, harmed_share) if self.rules else None

    @cached_property
    def rule(self) -> Trial | None:
        return self.rule_within(self.logbook.totals.harmed_share)

    @cached_property
    def causes(self) -> dict[int, Cause]:
        return causes(self.controller, self.logbook)
