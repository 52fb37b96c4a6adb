"""The runners-up of a decision, and the term that beat each."""

import heapq

from cran_xapp.control.messages import Explanation, RunnerUp
from cran_xapp.control.policies.pchac import Pchac
from cran_xapp.control.reply import named, predicted
from cran_xapp.control.situation import Case, Situation
from cran_xapp.ran.model import Floats
from cran_xapp.ran.score import Goal, objectives, sla_penalty
from cran_xapp.ran.site import Config
from cran_xapp.twin.risk import SLA_PREFERENCE
from cran_xapp.twin.search import KNOB_CHANGE_COST
from cran_xapp.twin.twin import Appraisal

RUNNERS_UP = 5


def explain(pchac: Pchac, situation: Situation, case: Case, winner: Appraisal) -> Explanation:
    """Compares the chosen configuration with all that differ from it in one RU or one knob."""
    site, (bounds, goal, twin), chosen, ordered = situation.site, case, winner.config, situation.ordered
    switch_costs = pchac.switch_costs(situation)
    rus = [ru for ru in pchac.worth_trying if ru not in situation.unavailable]
    values = {
        ru: account.value + switch_costs[ru] * (1 if (ru in chosen.asleep) != (ru in ordered.asleep) else -1)
        for ru, account in zip(rus, twin.accounts(winner, goal, rus), strict=True)
    }
    rivals = {
        f"{'wake' if ru in chosen.asleep else 'sleep'} {site.ru_ids[ru]}": chosen._replace(
            asleep=chosen.asleep ^ {ru}
        )
        for ru in heapq.nlargest(RUNNERS_UP, values, key=values.__getitem__)
    }
    rivals |= {f"split {each}": chosen._replace(split=each) for each in bounds.splits}
    rivals |= {f"tdd_dl {each:g}": chosen._replace(tdd_dl=each) for each in bounds.tdd_ratios}
    rivals |= {f"mec_fraction {each:g}": chosen._replace(mec_fraction=each) for each in bounds.mec_fractions}
    won = _terms(winner, ordered, switch_costs, goal)
    runners_up: list[RunnerUp] = []
    for change, config in rivals.items():
        if config == chosen:
            continue
        rival = twin.appraise(config, goal)
        terms = _terms(rival, ordered, switch_costs, goal)
        margin = sum(won.values()) - sum(terms.values())
        # A rival that the twin prefers lost to a limit, or to a policy that ranks otherwise.
        by_term = max(won, key=lambda term: won[term] - terms[term]) if margin >= 0 else "policy"
        runners_up.append(
            {
                "change": change,
                "config": named(site, rival.config),
                "predicted": predicted(rival),
                "margin": margin,
                "lost_on": _limit(situation, case, chosen, rival) or by_term,
                "terms": terms,
            }
        )
    runners_up.sort(key=lambda each: each["margin"])
    return {"terms": won, "runners_up": runners_up[:RUNNERS_UP]}


def _limit(situation: Situation, case: Case, chosen: Config, rival: Appraisal) -> str | None:
    asleep = rival.config.asleep - situation.unavailable
    for ru in asleep - chosen.asleep:
        if ru in case.bounds.keep_awake:
            return case.bounds.keep_awake[ru]
        if case.bounds.guarded and not asleep.isdisjoint(situation.site.sleep_rule.ties(ru)):
            return "cover_asleep"
        if len(asleep) > case.bounds.max_asleep:
            return "max_asleep"
        if not rival.covers_area:
            return "coverage"
    return None


def _terms(appraisal: Appraisal, ordered: Config, switch_costs: Floats, goal: Goal) -> dict[str, float]:
    names, kpis, config = ("profit", "latency", "energy", "fronthaul"), appraisal.kpis, appraisal.config
    terms = {
        name: weight * value for name, weight, value in zip(names, goal, objectives(kpis, goal), strict=False)
    }
    terms["harm"] = 0.0 - goal.harm_price * kpis.harmed_share
    terms["sla"] = 0.0 if appraisal.sla_met else -sla_penalty(kpis, goal) - terms["harm"] - SLA_PREFERENCE
    terms["risk"] = appraisal.value - sum(terms.values())
    knob_changes = (config.split != ordered.split) + (config.tdd_dl != ordered.tdd_dl)
    switches = float(switch_costs[list(config.asleep ^ ordered.asleep)].sum())
    terms["switching"] = 0.0 - switches - KNOB_CHANGE_COST * knob_changes
    return terms
