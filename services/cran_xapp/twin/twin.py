"""The twin as Python calls it: built once for a site, and fitted once for each decision."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cran_xapp.ran.channel import snr_of_rsrp
from cran_xapp.ran.gains import gains_by_formula, gains_from_reports
from cran_xapp.ran.jit import Box
from cran_xapp.ran.masts import Role
from cran_xapp.ran.model import Floats, Records, Singles, build_model
from cran_xapp.ran.network import awake_flags, flagged
from cran_xapp.ran.score import Goal, Kpis, meets_sla
from cran_xapp.ran.site import Config, Site
from cran_xapp.twin import accounts, bench, search, whatif
from cran_xapp.twin.calibration import Calibration, load_calibration
from cran_xapp.twin.fit import Reading
from cran_xapp.twin.habits import habits_of
from cran_xapp.twin.learning import LOG_COST, MAX_LOG, OWN_USERS, PRIOR_LOG_DEMAND_VARIANCE
from cran_xapp.twin.points import build_points
from cran_xapp.twin.tuning import Tuning, tuning_for
from cran_xapp.twin.usual import demand_mbps, usual_of
from cran_xapp.twin.week import place_in_week

# The gains table has this many points for each cell that covers ground, or this many in all.
POINTS_PER_COVER, MIN_TABLE_POINTS = 96, 32_768
QUARTER_S = 900
_NO_FORECAST = (math.nan, math.nan, 1.0)
# The range of each row of a belief's cells.
_LEAST, _MOST = np.array([[[1e-3], [-MAX_LOG], [0]], [[65_000], [MAX_LOG], [1]]], np.float32)


class Belief(NamedTuple):
    """What the twin has learnt so far."""

    log_demand: float = 0.0  # the users' demand over the site file's
    log_demand_variance: float = PRIOR_LOG_DEMAND_VARIANCE
    cells: bytes = b""  # the rows of `learning.OWN_USERS` and on, in half precision


NO_BELIEF = Belief()


class Evidence(NamedTuple):
    counters: Floats  # (5, RUs): load, fronthaul, uplink, users and Mbit/s; NaN where not measured
    connected: float
    current: Config
    unmeasured: frozenset[int]
    unavailable: frozenset[int]
    age_epochs: float
    epoch_s: float
    now_s: float | None = None  # without it, no profile is followed


class Account(NamedTuple):
    """What switching one RU of a configuration would give. The fields are those of `accounts.ACCOUNT`."""

    value: float
    power_w: float
    busiest_load: float
    busiest_ru: int
    takers: list[int]
    sla_met: bool
    covers_area: bool


class Appraisal(NamedTuple):
    config: Config
    kpis: Kpis
    sla_met: bool
    value: float  # the mean score over the twins, less the prices of risk
    sla_risk: float
    busiest_load: float
    covers_area: bool


class Twin:
    def __init__(self, site: Site, tuning: Tuning | None = None) -> None:
        self.calibration = calibration = load_calibration(site)
        self.site, self.tuning, model = site, tuning or tuning_for(site, calibration), build_model(site)
        habits, reports = habits_of(site, calibration), None
        for at, carrier in enumerate(site.carrier_list):
            model[0]["reach_snr"][at] = snr_of_rsrp(habits.reach_dbm[at], carrier, site.radio)
        if calibration and calibration.rsrp_dbm.nnz:
            reports = gains_from_reports(site, calibration.rsrp_dbm, calibration.point_weights)
        covers = sum(role is not Role.CAPACITY for role in site.layout.role)
        gains = gains_by_formula(
            site, max(MIN_TABLE_POINTS, POINTS_PER_COVER * covers), np.random.default_rng(0)
        )
        points = build_points(site, model[0], gains, reports, habits, self.tuning)
        usual = usual_of(site, calibration)
        self._unboxed = bench.Ground(model, self.tuning.packed(), points, usual, float(site.pchac.miss_cost))
        self._ground = bench.open_ground(self._unboxed)
        self._neighbours, self._first_belief = points.neighbours, NO_BELIEF
        self._guess = np.array([points.usual_users, *np.zeros((2, len(site.rus)))], np.float32)
        self._roles = np.ones((3, len(site.rus)), np.bool_)
        self._roles[bench.UNMEASURED] = False
        self.points, self.model = points, model
        if calibration:
            usual.cells["cost"] = self._learn_means(calibration)

    def _learn_means(self, calibration: Calibration) -> Floats:
        """Starts the belief from the history's means. Returns the costs at which the model agrees."""
        means, nothing = calibration.cells, np.full(len(self.site.rus), np.nan)
        known = np.isfinite(means["users"])
        if not known.any():
            return np.ones(len(known))
        guess = self._guess[OWN_USERS]
        guess[:] = np.clip(
            np.where(known, means["users"], guess * means["users"][known].mean()), 0.01, 60_000
        )
        demand = demand_mbps(calibration) / max(self.site.traffic.demand_mbps, 1e-3)
        self._first_belief = Belief(float(np.clip(np.nan_to_num(np.log(demand)), -MAX_LOG, MAX_LOG)))
        baseline, cells = self.site.baseline, self._guess.copy()
        reading = Reading(
            baseline.split == "7.2", float(baseline.tdd_dl), 0.0, 0.0, 1.0,
            self._first_belief.log_demand, 0.0, False, True, *_NO_FORECAST,
        )  # fmt: skip
        counters = np.array([means["load"], nothing, nothing, means["users"], nothing])
        bench.open_bench(self._ground, counters, self._roles, reading, cells, 0.0)
        # A cell that was not measured is taken to be like the others of its carrier.
        carrier, log_cost = self.site.carrier_of, cells[LOG_COST].astype(float)
        common = np.bincount(carrier, known * log_cost) / np.maximum(np.bincount(carrier, known), 1)
        return np.exp(np.where(known, log_cost, common[carrier]))

    def _forecast(self, evidence: Evidence) -> tuple[float, float, float]:
        """The last three fields of a `Reading`."""
        if self.calibration is None or evidence.now_s is None:
            return _NO_FORECAST
        about, epoch_s = self.calibration.about, evidence.epoch_s
        ahead_s = (1 + evidence.age_epochs) * epoch_s
        coming_s = evidence.now_s + epoch_s / 2
        places = place_in_week(coming_s - ahead_s, about.time_zone), place_in_week(coming_s, about.time_zone)
        return (
            _NO_FORECAST
            if math.isnan(sum(places))
            else (*places, about.persistence ** (ahead_s / about.interval_s))
        )

    def __reduce__(self) -> tuple[type["Twin"], tuple[Site, Tuning]]:
        """Compiled state cannot be pickled, so another process builds its own."""
        return Twin, (self.site, self.tuning)

    def retuned(self, tuning: Tuning) -> "Twin":
        """A twin on the same test points, which are slow to make."""
        twin = Twin.__new__(Twin)
        vars(twin).update(vars(self))
        twin.tuning, twin._ground = tuning, bench.open_ground(self._unboxed._replace(tuning=tuning.packed()))
        return twin

    def beside(self, rus: Iterable[int]) -> set[int]:
        """The other carriers of these RUs' sectors, and the RUs that their users hear best."""
        return set(self._neighbours[list(rus), : int(self.tuning.woken_neighbours)].ravel().tolist()) - {-1}

    def fit(self, evidence: Evidence, belief: Belief, min_coverage: float) -> "Fitted":
        counters, connected, current, unmeasured, unavailable, age_epochs, epoch_s, _ = evidence
        roles, recalled = self._roles.copy(), self._recall(belief.cells)
        for row, rus in (
            (bench.MEASURED_AWAKE, current.asleep),
            (bench.UNMEASURED, unmeasured),
            (bench.AVAILABLE, unavailable),
        ):
            if rus:
                roles[row, list(rus)] = row == bench.UNMEASURED
        # The table is a sample, so a hole may be two deviations larger than it shows.
        min_coverage += 2 * math.sqrt(min_coverage * (1 - min_coverage) / MIN_TABLE_POINTS)
        cells = self._guess.copy() if recalled is None else recalled
        reading = Reading(
            current.split == "7.2",
            float(current.tdd_dl),
            connected,
            age_epochs,
            max(epoch_s / QUARTER_S, 1.0),
            *(self._first_belief if belief is NO_BELIEF else belief)[:2],
            recalled is not None,
            False,
            *self._forecast(evidence),
        )
        box, log_demand, variance = bench.open_bench(
            self._ground, counters, roles, reading, cells, min_coverage
        )
        return Fitted(self.site, box, Belief(log_demand, variance, cells.astype("<f2").tobytes()))

    def _recall(self, packed: bytes) -> Singles | None:
        """Anyone can send a state, so what the kernel would compute with is checked."""
        if len(packed) != 2 * self._guess.size:
            return None
        cells = np.frombuffer(packed, "<f2").astype(np.float32).reshape(self._guess.shape)
        return cells if ((cells >= _LEAST) & (cells <= _MOST)).all() else None


class Fitted:
    """The twin under one request's traffic. It has working state, so it belongs to one decision."""

    def __init__(self, site: Site, box: Box, belief: Belief) -> None:
        self.belief, self._site, self._box = belief, site, box
        self._kept: Appraisal | None = None

    def appraise(
        self, config: Config, goal: Goal, mec_fractions: Sequence[float] = (), restore_coverage: bool = False
    ) -> Appraisal:
        """A configuration's worth: at the best of `mec_fractions`, or without them at its own level."""
        split, tdd_dl, mec_fraction, asleep = config
        awake, levels = (
            awake_flags(len(self._site.rus), asleep),
            np.array(mec_fractions or (mec_fraction,), float),
        )
        verdict, busiest_load, covers_area = bench.appraise(
            self._box, goal, awake, split == "7.2", float(tdd_dl), levels, restore_coverage
        )
        config = Config(split, tdd_dl, verdict.mec_fraction, flagged(~awake) if restore_coverage else asleep)
        kpis, timeout_ms = verdict.kpis, self._site.latency.timeout_ms
        if kpis.p95_latency_ms > timeout_ms:
            kpis = kpis._replace(p95_latency_ms=timeout_ms)
        self._kept = Appraisal(
            config, kpis, meets_sla(kpis, goal), verdict.value, verdict.sla_risk, busiest_load, covers_area
        )
        return self._kept

    def what_if(self, config: Config, load_shift: Floats, load_variance: Floats) -> Records:
        """A `whatif.SHOWN` for each RU."""
        shown, awake = np.zeros(len(load_shift), whatif.SHOWN), awake_flags(len(load_shift), config.asleep)
        knobs = config.split == "7.2", float(config.tdd_dl), float(config.mec_fraction)
        whatif.what_if(self._box, awake, *knobs, load_shift, load_variance, shown)
        return shown

    def search(self, goal: Goal, moves: search.Moves) -> float:
        """Leaves its result in `moves`, and returns the best offload level for it."""
        self._kept = None
        return search.search(self._box, goal, moves)

    def cell_power_w(self, chosen: Appraisal, goal: Goal) -> Floats:
        """What each RU and its baseband draw. The site's power also has a part for each user."""
        if self._kept is not chosen:
            self.appraise(chosen.config, goal)
        powers_w = np.empty(len(self._site.rus))
        bench.cell_power(self._box, powers_w)
        return powers_w

    def accounts(self, chosen: Appraisal, goal: Goal, rus: Sequence[int]) -> list[Account]:
        if not rus:
            return []
        if self._kept is not chosen:
            self.appraise(chosen.config, goal)
        found = np.empty(len(rus), accounts.ACCOUNT)
        accounts.account(
            self._box, goal, np.array([chosen.config.mec_fraction], float), np.array(rus, np.int32), found
        )
        rows = map(Account._make, found.tolist())
        return [each._replace(takers=[int(ru) for ru in each.takers if ru >= 0]) for each in rows]
