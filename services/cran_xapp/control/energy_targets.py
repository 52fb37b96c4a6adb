"""How a configuration stands against A1 energy targets, each for a site or for some of its cells."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cran_xapp.control.intent import EnergyTarget
from cran_xapp.control.situation import Bounds, Case, Situation
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Config
from cran_xapp.twin.twin import Appraisal


class TargetMeter:
    """Arrays have one value for each target."""

    def __init__(self, situation: Situation, case: Case, targets: Sequence[EnergyTarget]) -> None:
        self._case, self._targets = case, targets
        baseline = situation.site.baseline_config._replace(asleep=situation.unavailable)
        self.baseline_w = self.power_w(case.twin.appraise(baseline, case.goal))

    def power_w(self, appraisal: Appraisal) -> Floats:
        cells_w, site_w = self._case.twin.cell_power_w(appraisal, self._case.goal), appraisal.kpis.power_w
        return np.array([cells_w[list(each.rus)].sum() if each.rus else site_w for each in self._targets])

    def excess_w(self, appraisal: Appraisal) -> Floats:
        """max(power - (1 - saving) x the baseline's power, 0)."""
        limits_w = self.baseline_w * [1 - each.saving for each in self._targets]
        return np.maximum(self.power_w(appraisal) - limits_w, 0)


def within_scope(bounds: Bounds, targets: Sequence[EnergyTarget], config: Config, n_rus: int) -> Bounds:
    """Targets for part of a site may move neither its knobs from `config`, nor other cells into sleep."""
    scopes = [each.rus for each in targets if each.rus]
    if len(scopes) < len(targets):
        return bounds
    others = set(range(n_rus)).difference(config.asleep, *scopes)
    return replace(
        bounds,
        splits=(config.split,),
        tdd_ratios=(config.tdd_dl,),
        mec_fractions=(config.mec_fraction,),
        keep_awake=dict.fromkeys(others, "a1_out_of_scope") | bounds.keep_awake,
    )
