"""The runners-up of a decision, and the term that beat each."""

from cran_xapp.control.bounds import Bounds
from cran_xapp.control.messages import Configuration, Explanation, RunnerUp
from cran_xapp.control.policies.pchac import Pchac
from cran_xapp.control.situation import Situation
from cran_xapp.ran.model import Floats
from cran_xapp.ran.score import Goal, objectives, sla_penalty
from cran_xapp.ran.site import Config, Site
from cran_xapp.twin.risk import SLA_PREFERENCE
from cran_xapp.twin.search import KNOB_CHANGE_COST
from cran_xapp.twin.twin import Appraisal

RUNNERS_UP = 5


def named(site: Site, config: Config) -> Configuration:
    return {
        "split": config.split,
        "tdd_dl": config.tdd_dl,
        "mec_fraction": config.mec_fraction,
        "asleep": site.names(config.asleep),
    }


def explain(pchac: Pchac, situation: Situation, chosen: Config, bounds: Bounds, goal: Goal) -> Explanation:
    """Compares the chosen configuration with all that differ from it in one RU or one knob."""
    site = situation.site
    rivals = {
        f"{'wake' if ru in chosen.asleep else 'sleep'} {ru_id}": chosen._replace(asleep=chosen.asleep ^ {ru})
        for ru, ru_id in enumerate(site.ru_ids)
        if ru not in situation.unavailable
    }
    rivals |= {f"split {each}": chosen._replace(split=each) for each in bounds.splits}
    rivals |= {f"tdd_dl {each:g}": chosen._replace(tdd_dl=each) for each in bounds.tdd_ratios}
    rivals |= {f"mec_fraction {each:g}": chosen._replace(mec_fraction=each) for each in bounds.mec_fractions}
    rivals = {change: config for change, config in rivals.items() if config != chosen}
    winner, *others = pchac.twin.appraise(situation, [chosen, *rivals.values()], goal)
    switch_costs = pchac.switch_costs(situation)
    won = _terms(winner, situation.ordered, switch_costs, goal)
    runners_up: list[RunnerUp] = []
    for change, rival in zip(rivals, others, strict=True):
        terms = _terms(rival, situation.ordered, switch_costs, goal)
        margin = sum(won.values()) - sum(terms.values())
        # A rival that the twin prefers lost to a limit, or to a policy that ranks otherwise.
        by_term = max(won, key=lambda term: won[term] - terms[term]) if margin >= 0 else "policy"
        runners_up.append(
            {
                "change": change,
                "config": named(site, rival.config),
                "predicted": rival.predicted(),
                "margin": margin,
                "lost_on": _limit(situation, chosen, rival, bounds) or by_term,
                "terms": terms,
            }
        )
    runners_up.sort(key=lambda each: each["margin"])
    return {"terms": won, "runners_up": runners_up[:RUNNERS_UP]}


def _limit(situation: Situation, chosen: Config, rival: Appraisal, bounds: Bounds) -> str | None:
    for ru in rival.config.asleep - chosen.asleep:
        if ru in bounds.keep_awake:
            return bounds.keep_awake[ru]
        if len(rival.config.asleep - situation.unavailable) > bounds.max_asleep:
            return "max_asleep"
        if bounds.keep_coverage and not rival.covers_area:
            return "coverage"
    return None


def _terms(appraisal: Appraisal, ordered: Config, switch_costs: Floats, goal: Goal) -> dict[str, float]:
    names = ("profit", "latency", "energy", "fronthaul")
    values = objectives(appraisal.kpis, goal)
    terms = {name: weight * value for name, weight, value in zip(names, goal, values, strict=False)}
    terms["sla"] = 0.0 if appraisal.sla_met else -sla_penalty(appraisal.kpis, goal) - SLA_PREFERENCE
    terms["risk"] = appraisal.value - sum(terms.values())
    config = appraisal.config
    knob_changes = (config.split != ordered.split) + (config.tdd_dl != ordered.tdd_dl)
    switches = float(switch_costs[list(config.asleep ^ ordered.asleep)].sum())
    terms["switching"] = 0.0 - switches - KNOB_CHANGE_COST * knob_changes
    return terms
