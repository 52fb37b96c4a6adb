"""The report's tables, in full. Each is a header and its rows."""

from collections.abc import Callable, Iterator, Sequence

from cran_xapp.field.logbook import HOUR_S, Entry, Risk
from cran_xapp.field.replay import utc_text
from cran_xapp.field.report.findings import Findings
from cran_xapp.ran.settings import Thresholds

Rows = Iterator[Sequence[object]]


def site_line(setting: float | Thresholds) -> str:
    """What to put in the site file."""
    if isinstance(setting, Thresholds):
        return f"threshold: {{sleep_below: {setting.sleep_below:g}, wake_above: {setting.wake_above:g}}}"
    return f"sla: {{harm_penalty: {setting:g}}}"


def _summary(found: Findings) -> Rows:
    yield "policy", "figure", "span", "unit", "value", "low", "high"
    rule, rates = {"layer rule": found.savings(found.rule.totals)} if found.rule else {}, found.rates
    units = (
        ("energy", "kWh", 1.0),
        ("money", rates.currency, rates.price_per_kwh),
        ("co2", "kg", rates.co2_kg_per_kwh),
    )
    for policy, own in ({found.policy: found.ours} | rule).items():
        for span, kwh in (("period", own.period_kwh), ("year", own.year_kwh)):
            for figure, unit, factor in units:
                yield policy, f"{figure}_saved", span, unit, *kwh.times(factor)
        yield policy, "users_harmed", "period", "share", *own.harmed_share


def _intervals(found: Findings) -> Rows:
    yield Entry._fields
    for start, *values in found.logbook.totals.entries:
        yield utc_text(start), *values


def _cells(found: Findings) -> Rows:
    yield "cell", "mast", "carrier", "asleep_h", "saved_kwh", "harmed_users", "cause_code", "cause"
    logbook = found.logbook
    for at, ru in enumerate(logbook.site.rus):
        cause = found.causes.get(at)
        why = (cause.code, ": ".join(filter(None, (cause.text, cause.detail)))) if cause else ("", "")
        figures = logbook.asleep_s[at].sum() / HOUR_S, logbook.saved_kwh[at], logbook.harmed_users[at]
        yield ru.id, ru.mast, ru.carrier, *figures, *why


def _sleep_by_hour(found: Findings) -> Rows:
    yield "cell", *(f"{hour:02}:00" for hour in range(24))
    logbook = found.logbook
    for ru in logbook.site.sleep_rule.candidates:
        hours = zip(logbook.asleep_s[ru], logbook.judged_s, strict=True)
        yield (
            logbook.site.ru_ids[ru],
            *(asleep_s / judged_s if judged_s else None for asleep_s, judged_s in hours),
        )


def _riskiest(found: Findings) -> Rows:
    yield Risk._fields
    for risk in found.logbook.riskiest:
        yield *risk[:2], utc_text(risk.start), *risk[3:-1], "|".join(risk.asleep_beside)


def _settings(found: Findings) -> Rows:
    yield "policy", "site_file_line", "saved_kwh", "saved_fraction", "harmed_share", "switches_a_cell_a_day"
    for policy, trials in (("pchac", found.penalties), ("layer rule", found.rules)):
        for setting, totals in trials:
            figures = totals.sum("saved_kwh"), totals.saved_fraction, totals.harmed_share
            yield policy, site_line(setting), *figures, found.daily_switches(totals)


def _meters(found: Findings) -> Rows:
    yield "cells", "metered_kwh", "modelled_kwh", "mean_error"
    check = found.logbook.meters
    for meter, metered, modelled, missed in zip(
        check.meters, check.metered_kwh, check.modelled_kwh, check.missed_kwh, strict=True
    ):
        yield (
            "|".join(found.logbook.site.names(meter.rus)),
            metered,
            modelled,
            missed / metered if metered else None,
        )


TABLES: dict[str, Callable[[Findings], Rows]] = {
    "summary.csv": _summary,
    "intervals.csv": _intervals,
    "by-cell.csv": _cells,
    "sleep-by-hour.csv": _sleep_by_hour,
    "riskiest.csv": _riskiest,
    "settings.csv": _settings,
    "by-meter.csv": _meters,
}
