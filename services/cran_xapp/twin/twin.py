"""The twin as Python calls it: built once for a site, and fitted once for each decision."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cran_xapp.ran.gains import gains_by_formula
from cran_xapp.ran.jit import Box
from cran_xapp.ran.masts import Role
from cran_xapp.ran.model import Floats, Singles, build_model
from cran_xapp.ran.network import awake_flags, flagged
from cran_xapp.ran.score import Goal, Kpis, meets_sla
from cran_xapp.ran.site import Config, Site
from cran_xapp.twin import accounts, bench, search
from cran_xapp.twin.fit import Reading
from cran_xapp.twin.learning import MAX_LOG, PRIOR_LOG_DEMAND_VARIANCE
from cran_xapp.twin.points import build_points
from cran_xapp.twin.tuning import Tuning, tuning_for

# The gains table has this many points for each cell that covers ground, or this many in all.
POINTS_PER_COVER, MIN_TABLE_POINTS = 96, 32_768
QUARTER_S = 900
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
        self.site, self.tuning, model = site, tuning or tuning_for(site), build_model(site)
        covers = sum(role is not Role.CAPACITY for role in site.layout.role)
        n_points = max(MIN_TABLE_POINTS, POINTS_PER_COVER * covers)
        points = build_points(
            site, model[0], gains_by_formula(site, n_points, np.random.default_rng(0)), self.tuning
        )
        self._ground = bench.open_ground(
            bench.Ground(model, self.tuning.packed(), points, float(site.pchac.miss_cost))
        )
        self._neighbours = points.neighbours
        self._guess = np.array([points.usual_users, *np.zeros((2, len(site.rus)))], np.float32)
        self._roles = np.ones((3, len(site.rus)), np.bool_)
        self._roles[bench.UNMEASURED] = False

    def beside(self, rus: Iterable[int]) -> set[int]:
        """The other carriers of these RUs' sectors, and the RUs that their users hear best."""
        return set(self._neighbours[list(rus), : int(self.tuning.woken_neighbours)].ravel().tolist()) - {-1}

    def fit(self, evidence: Evidence, belief: Belief, min_coverage: float) -> "Fitted":
        counters, connected, current, unmeasured, unavailable, age_epochs, epoch_s = evidence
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
            *belief[:2],
            recalled is not None,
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
