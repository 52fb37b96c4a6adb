"""The one place where the agent needs torch."""

from importlib.util import find_spec

from cran_sim_agent.evaluation.paper.printed import Setting
from cran_xapp.control.policies import Policy
from cran_xapp.control.policies.models import ALGORITHMS
from cran_xapp.errors import InputError
from cran_xapp.ran.site import Site

DDPG_SWEEP_STEPS = 80  # the paper's section 5.4; its main runs have 240


def require_trainers() -> None:
    if missing := [name for name in ("torch", "gymnasium") if find_spec(name) is None]:
        raise InputError(
            f"paper trains the learners, which needs {' and '.join(missing)}; "
            "install the train extra, as with `pip install '.[train]'` in the checkout",
            "--preset",
        )


class Learners:
    """One seed's learners at the paper's budgets, each trained when it is first needed."""

    def __init__(self, site: Site, seed: int) -> None:
        self._site, self._seed = site, seed
        self._trained: dict[tuple[str, int, int | None], Policy] = {}

    def at(self, setting: Setting) -> dict[str, Policy]:
        steps = {"ddpg": DDPG_SWEEP_STEPS} if setting.sweep else {}
        return {name: self._train(name, setting.users, steps.get(name)) for name in ALGORITHMS}

    def _train(self, algorithm: str, users: int, steps: int | None) -> Policy:
        from cran_xapp.training.run import settings_for, train_as_paper

        key = (algorithm, users, steps)
        if key not in self._trained:
            budget = settings_for(algorithm, paper=True, steps=steps)
            trained = train_as_paper(algorithm, self._site, budget, self._seed, (users, users))
            self._trained[key] = trained.policy(self._site)
        return self._trained[key]
