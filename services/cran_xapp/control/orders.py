"""A reason for each order to wake or to sleep."""

from typing import Literal

from cran_xapp.control.messages import DecideReply, Order, Reason
from cran_xapp.control.reasons import KEPT_AWAKE
from cran_xapp.control.situation import Case, Situation
from cran_xapp.twin.twin import Account, Appraisal

_UNAVAILABLE = "It is unavailable, so it stays off."


def orders_on_fault(reply: DecideReply, fault: Reason) -> list[Order]:
    wakes = [_order(ru_id, "wake", fault["code"], fault["message"]) for ru_id in reply["wake"]]
    return wakes + [_order(ru_id, "sleep", "unavailable", _UNAVAILABLE) for ru_id in reply["sleep"]]


def account_for(reply: DecideReply, situation: Situation, case: Case, chosen: Appraisal) -> list[Order]:
    """Prices each order against the same decision without it. Wakes come first."""
    site, kept, orders = situation.site, case.bounds.keep_awake, {}
    rus = [site.ru_index[ru_id] for ru_id in (*reply["wake"], *reply["sleep"])]
    for ru in rus:
        if ru in situation.unavailable:
            orders[ru] = _order(site.ru_ids[ru], "sleep", "unavailable", _UNAVAILABLE)
        elif ru in chosen.config.asleep:
            continue
        elif ru in situation.unconfirmed and ru not in situation.current.asleep:
            orders[ru] = _order(
                site.ru_ids[ru], "wake", "unconfirmed", "It showed no load, and may be asleep."
            )
        elif ru in kept:
            orders[ru] = _order(site.ru_ids[ru], "wake", kept[ru], _forced(situation, case, ru))
    priced = [ru for ru in rus if ru not in orders]
    for ru, without in zip(priced, case.twin.accounts(chosen, case.goal, priced), strict=True):
        if ru in chosen.config.asleep:
            orders[ru] = _sleep(situation, ru, chosen, without)
        else:
            orders[ru] = _order(
                site.ru_ids[ru], "wake", *_cause(reply["policy"], situation, ru, chosen, without)
            )
    return [orders[ru] for ru in rus]


def _order(ru_id: str, action: Literal["wake", "sleep"], code: str, message: str) -> Order:
    return {"id": ru_id, "action": action, "code": code, "message": message}


def _forced(situation: Situation, case: Case, ru: int) -> str:
    """Names the cells whose trouble wakes this one."""
    layout, code = situation.site.layout, case.bounds.keep_awake[ru]
    near = {*layout.cover[ru], *(layout.sector[ru] if code == "cover_congested" else ())}
    culprits = near.intersection(case.bounds.troubles.by_code().get(code, ()))
    names = f" ({', '.join(situation.site.names(culprits))})" if culprits else ""
    return f"It must be awake, as {KEPT_AWAKE[code]}{names}."


def _sleep(situation: Situation, ru: int, chosen: Appraisal, without: Account) -> Order:
    saved_w, takers = (
        without.power_w - chosen.kpis.power_w,
        [situation.site.ru_ids[each] for each in without.takers],
    )
    saving = f"It saves {saved_w:,.0f} W" if saved_w >= 0 else f"It costs {-saved_w:,.0f} W"
    users = (
        f"its users go to {', '.join(takers)}"
        if takers
        else "no other cell is expected to take users from it"
    )
    order = _order(situation.site.ru_ids[ru], "sleep", "saving", f"{saving}; {users}.")
    order["saved_w"], order["users_go_to"] = saved_w, takers
    return order


def _cause(
    policy: str, situation: Situation, ru: int, chosen: Appraisal, without: Account
) -> tuple[str, str]:
    site = situation.site
    if tied := [
        each for each in site.sleep_rule.ties(ru) if each in chosen.config.asleep - situation.unavailable
    ]:
        return "cover_asleep", f"It cannot sleep together with {', '.join(site.names(tied))}."
    if not without.covers_area:
        return "coverage", "Without it, part of the area would have no coverage."
    if without.value > chosen.value and policy != "pchac":
        return "policy", f"{policy} chose to wake it."
    facts = []
    if site.layout.cover[ru]:
        fullest = max((*site.layout.cover[ru], *site.layout.sector[ru]), key=situation.higher_load)
        facts.append(f"{site.ru_ids[fullest]} is at {situation.higher_load(fullest):.0%} load")
    if without.busiest_ru >= 0:
        facts.append(
            f"without this cell, {site.ru_ids[without.busiest_ru]} would be at {without.busiest_load:.0%}"
        )
    told = f": {'; '.join(facts)}." if facts else "."
    if chosen.sla_met and not without.sla_met:
        return "sla", f"The SLA needs it{told}"
    if without.value > chosen.value:
        return "limit", "It wakes to keep within the site's limits, or to let a neighbour sleep."
    return "load", f"Its sleep no longer pays for the risk to users{told}"
