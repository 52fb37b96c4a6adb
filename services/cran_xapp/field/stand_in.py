"""A stand-in for the network: what a measured interval would have been with other cells asleep.

It is a second twin, fitted to each interval as it was, with no smoothing and no forecast. Only the change
comes from it: counter = measured + twin(other cells asleep) - twin(as measured).
"""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from cran_xapp.control.messages import DecideRequest
from cran_xapp.control.plausibility import telemetry_fault
from cran_xapp.control.reply import named
from cran_xapp.control.situation import Reader
from cran_xapp.field.recording import Measured, as_fields
from cran_xapp.ran.model import Floats, Records
from cran_xapp.ran.network import awake_flags, flagged
from cran_xapp.ran.site import Config
from cran_xapp.twin.twin import NO_BELIEF, Fitted, Twin

# The interval's traffic is known, so the only doubt left is about the load that a switch moves.
HINDSIGHT = {
    "user_gain": 1,
    "airtime_gain": 1,
    "drift": 0,
    "ramp": 0,
    "turnover_lumps": 0,
    "unrest_gain": 0,
}
# The controller shares this twin's idea of where a sleeper's users go, and so picks the sleeps about which
# both are too hopeful. The load of any cell beside a sleeper is doubted by this share.
SPILL = 0.15
_LOADS = ("ru_load", "ul_load", "fh_load")
J_PER_KWH = 3_600_000


class Judgement(NamedTuple):
    """A configuration against the baseline, on one interval's traffic. Arrays have a value for each RU."""

    start: datetime
    interval_s: float
    asleep: frozenset[int]
    baseline_kwh: Floats  # with the vendor's own saving, where that was on
    saved_kwh: Floats  # below zero for a cell that takes users
    unclaimed_kwh: float  # more, in cells and intervals where the vendor's own saving was on
    users: float
    harmed: Floats  # users, expected, by the cell in which they land
    baseline_load: Floats  # the higher of downlink and uplink, as is the next
    load: Floats
    modelled_w: Floats  # as it was measured; NaN with no load counter, or with the vendor's saving on

    @property
    def harmed_share(self) -> float:
        return min(float(self.harmed.sum()) / max(self.users, 1), 1)


class Scene:
    """One measured interval. Unless its counters are `trusted`, nothing is estimated from them."""

    def __init__(self, twin: Twin, measured: Measured, off: frozenset[int], fitted: Fitted | None) -> None:
        """`off` are the cells that the vendor kept asleep throughout. They stay so whatever is decided."""
        self.measured, self.off, self.trusted = measured, off, fitted is not None
        self._twin, self._site, self._fitted = twin, twin.site, fitted
        self._shift = np.zeros(len(twin.site.rus))
        self._shown: dict[Config, Records] = {}
        if fitted:
            modelled = fitted.what_if(self._with_off(measured.config), self._shift, self._shift)["ru_load"]
            self._shift = np.nan_to_num(measured.counters["ru_load"] - np.minimum(modelled, 1))

    def _with_off(self, config: Config) -> Config:
        return config._replace(asleep=config.asleep | self.off)

    def _show(self, config: Config) -> Records:
        assert self._fitted
        if config not in self._shown:
            variance, load = np.zeros(len(self._shift)), np.nan_to_num(self.measured.counters["ru_load"])
            beside = list(self._twin.beside(config.asleep ^ self.measured.config.asleep))
            variance[beside] = (SPILL * load[beside]) ** 2
            self._shown[config] = self._fitted.what_if(self._with_off(config), self._shift, variance)
        return self._shown[config]

    def counters(self, config: Config) -> dict[str, Floats]:
        """What the cells would have reported. A counter that was missing stays so."""
        awake, counters = awake_flags(len(self._shift), config.asleep), {}
        for name, values in self.measured.counters.items():
            if self.trusted and config != self.measured.config:
                most = 1 if name in _LOADS else np.inf
                then, now = (self._show(each)[name].clip(0, most) for each in (self.measured.config, config))
                values = (values + (now - then)).clip(0, most)
            counters[name] = np.where(awake, values, 0.0)
        return counters

    def judge(self, config: Config) -> Judgement | None:
        if not self.trusted:
            return None
        measured, baseline, ours = self.measured, self._show(self._site.baseline_config), self._show(config)
        kwh_per_w, share = measured.interval_s / J_PER_KWH, measured.vendor_share
        baseline_w, saved_w = baseline["power_w"], baseline["power_w"] - ours["power_w"]
        unclaimed_w = np.where(share > 0, saved_w.clip(0), 0.0)
        if share.any():
            # A load is a mean over the whole interval, so the vendor's sleep takes only idle watts away.
            spared_w = share * (self._site.per_ru("idle_w") - self._site.per_ru("sleep_w"))
            baseline_w = baseline_w - spared_w * awake_flags(len(share), self.off)
        unknown = (share > 0) | np.isnan(measured.counters["ru_load"])
        return Judgement(
            measured.start,
            measured.interval_s,
            config.asleep - self.off,
            baseline_w * kwh_per_w,
            (saved_w - unclaimed_w) * kwh_per_w,
            float(unclaimed_w @ (1 - share)) * kwh_per_w,
            float(np.nansum(measured.counters["connected"])),
            (ours["harmed"] - baseline["harmed"]).clip(0),
            np.maximum(baseline["ru_load"], baseline["ul_load"]),
            np.maximum(ours["ru_load"], ours["ul_load"]),
            np.where(unknown, np.nan, self._show(measured.config)["power_w"]),
        )


class StandIn:
    """It learns each cell's capacity as it goes, so give it the intervals in order."""

    def __init__(self, twin: Twin) -> None:
        self._twin, self._reader = twin.retuned(replace(twin.tuning, **HINDSIGHT)), Reader(twin.site, True)
        self._belief = NO_BELIEF

    def scene(self, measured: Measured) -> Scene:
        site = self._twin.site
        off = flagged((measured.vendor_share > 0) & ~(measured.counters["ru_load"] > 0))
        fields = {
            "current": named(site, measured.config),
            "unavailable": site.names(off),
            "epoch_s": measured.interval_s,
        }
        request = DecideRequest.model_validate(fields | as_fields(measured.counters))
        situation = self._reader.read(request)
        if telemetry_fault(situation):
            return Scene(self._twin, measured, off, None)
        fitted = self._twin.fit(situation.evidence()._replace(now_s=None), self._belief, 0.0)
        self._belief = fitted.belief
        return Scene(self._twin, measured, off, fitted)
