"""The simulator as a Gymnasium environment, with an action for each cell."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, MultiDiscrete
from numpy.typing import NDArray

from cran_xapp.control.controller import Controller
from cran_xapp.control.policies.cell_features import feature_names
from cran_xapp.control.policies.contract import CellContract, Levels
from cran_xapp.control.reply import named
from cran_xapp.errors import InputError, quoted
from cran_xapp.ran.model import Singles
from cran_xapp.ran.score import objectives, sla_penalty
from cran_xapp.ran.site import Config, Site
from cran_xapp.sim.scenario import Scenario, make_scenario
from cran_xapp.sim.trace import Trace
from cran_xapp.sim.trace_file import read_trace
from cran_xapp.sim.world import World
from cran_xapp.training.env import Info, as_site
from cran_xapp.training.playthrough import Playthrough

Observation = dict[str, Singles]


class CellEnv(gymnasium.Env[Observation, NDArray[np.integer]]):
    """The closed loop of `cran-sim evaluate`, on any site, scenario, settings and trace.

    Observation: `cells` has a row of `cell_features` for each cell in the site's order, and `site` the
    `site_features`. They are what a per-cell model gets in service.
    Action: 1 for each cell that is to sleep, else 0; then an index into each of the site's allowed splits,
    TDD ratios and offload levels. A cell that the site's sleep rule or `max_asleep` keeps awake stays awake.
    Reward: the site's score for the interval.
    Episode: the scenario's or the trace's epochs, from every cell awake. It ends by truncation.
    `reset(seed=n)` gives the users of the simulator's seed n.
    Info: the KPIs, `sla_met`, `switches`, the `config` in force, and the reward's parts: it is
    `weights @ objectives - sla_penalty`. `request` is the `/decide` body behind the observation.
    """

    def __init__(
        self,
        site: Site | Path | str | None = None,
        scenario: Scenario | str = "day",
        settings: Mapping[str, Any] | None = None,
        trace: Trace | Path | str | None = None,
        render_mode: None = None,
    ) -> None:
        self.site = site = as_site(site)
        if isinstance(scenario, Scenario):
            settings = {**scenario.model_dump(exclude_unset=True), **(settings or {})}
            scenario = "day"
        self._scenario = make_scenario(scenario, settings)
        self._trace = read_trace(Path(trace), site) if isinstance(trace, Path | str) else trace
        self._controller, self.contract = Controller(site, guard=False), CellContract(Levels.of(site.limits))
        self.cell_features, self.site_features = feature_names(preferences=False)
        shapes = {"cells": (len(site.rus), len(self.cell_features)), "site": (len(self.site_features),)}
        space: Any = Dict({name: Box(0, 1, shape) for name, shape in shapes.items()})
        self.observation_space = space
        self.action_space = MultiDiscrete([*[2] * len(site.rus), *self.contract.levels.sizes])

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        seed = int(self.np_random.integers(2**63)) if seed is None else seed
        self._run = Playthrough(self._controller, World(self.site, self._scenario, seed, self._trace))
        return self._run.observation._asdict(), {"request": self._run.request}

    def step(self, action: NDArray[np.integer]) -> tuple[Observation, Any, bool, bool, Info]:
        run, n_rus, action = self._run, len(self.site.rus), np.asarray(action)
        if action.dtype.kind not in "iub" or action.astype(np.int64) not in self.action_space:
            wanted = f"0 or 1 for each of the {n_rus} cells, then indices below {self.contract.levels.sizes}"
            raise InputError(f"give {wanted}, not {quoted(action)}", "action")
        while run.plan.take_turns(action[:n_rus].astype(np.float32) - 0.5):
            pass
        knobs = self.contract.levels.within(self.site.limits, action[n_rus:].astype(int).tolist())
        step, goal = run.play(Config(*knobs, run.plan.close())), run.world.network.goal
        info = {
            **step.outcome.kpis._asdict(),
            "sla_met": step.outcome.sla_met,
            "switches": step.switches,
            "config": named(self.site, step.config),
            "objectives": np.array(objectives(step.outcome.kpis, goal)),
            "weights": run.shares[:-1].copy(),
            "sla_penalty": sla_penalty(step.outcome.kpis, goal),
            "request": run.request,
        }
        return run.observation._asdict(), step.outcome.score, False, run.epochs_left <= 0, info


class MultiObjectiveCellEnv(CellEnv):
    """As MO-Gymnasium expects: the reward is profit, latency, energy, fronthaul and the SLA penalty, each
    signed so that more is better."""

    reward_dim = 5
    reward_space = Box(-np.inf, np.array([np.inf, 0, 0, 0, 0], np.float32))

    def step(self, action: NDArray[np.integer]) -> tuple[Observation, Any, bool, bool, Info]:
        observation, _, terminated, truncated, info = super().step(action)
        reward = np.array([*info["objectives"], -info["sla_penalty"]], np.float32)
        return observation, reward, terminated, truncated, info
