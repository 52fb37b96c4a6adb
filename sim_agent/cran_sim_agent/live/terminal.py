"""A run in the terminal: a live table, or plain lines for a log, and the result."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from cran_sim_agent.live.agent import Epoch
from cran_sim_agent.live.record import Record, View
from cran_sim_agent.live.seat import Turn
from cran_sim_agent.palette import colour
from cran_sim_agent.relevance import counts_harm, counts_latency
from cran_xapp.ran.site import Site

# Seconds between two lines of a log, for a run with an end and for one without.
LOG_EVERY_S, ENDLESS_LOG_EVERY_S = 10, 300
MAX_DRAWN_RUS = 20
_BARS = "▁▂▃▄▅▆▇█"


def _console(*, stderr: bool) -> Console:
    """Names stay text. A file or pipe has no width to keep to."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    return console


class Terminal:
    """Writes to standard error, which leaves standard output to the result."""

    def __init__(self, site: Site, record: Record, epochs: int | None) -> None:
        self._site, self._record, self._epochs = site, record, epochs
        self._console = _console(stderr=True)
        self._troubled = False
        self._logged_at = 0.0

    def say(self, message: str, style: str | None = None) -> None:
        self._console.print(message, style=style, soft_wrap=True)

    @contextmanager
    def showing(self) -> Iterator[None]:
        self._logged_at = time.monotonic()
        if not self._console.is_interactive:
            yield
            return
        with Live(console=self._console, get_renderable=self._frame, transient=True):
            yield

    def add(self, epoch: Epoch) -> None:
        """Reports an outage when it starts and when it ends, not at every epoch."""
        number = epoch.snapshot.epoch + 1
        if epoch.problem and not self._troubled:
            plan = "Carrying on; every RU wakes when the last decision expires."
            self.say(f"Epoch {number}: {epoch.problem}. {plan}", "yellow")
        elif self._troubled and not epoch.problem:
            self.say(f"Epoch {number}: the xApp answers again.", "green")
        self._troubled = epoch.problem is not None
        every_s = LOG_EVERY_S if self._epochs else ENDLESS_LOG_EVERY_S
        if not self._console.is_interactive and time.monotonic() - self._logged_at >= every_s:
            self._logged_at = time.monotonic()
            self.say(self._position(epoch))

    def _position(self, epoch: Epoch) -> str:
        snapshot, of = epoch.snapshot, f" of {self._epochs}" if self._epochs else ""
        clock = f"{snapshot.time:%Y-%m-%d %H:%M} simulated"
        return f"Epoch {snapshot.epoch + 1}{of}, {clock}, {len(snapshot.users_m)} users"

    def _frame(self) -> RenderableType:
        view = self._record.view()
        if view.latest is None:
            return Text()
        by_harm = counts_harm(self._site) and not counts_latency(self._site)
        service = "Harmed" if by_harm else "p95 ms"
        now = _table("Now", "RU load (· asleep)", "Awake", "Split", "TDD", "Offload", service, "SLA")
        for policy, turn in view.latest.turns.items():
            now.add_row(Text(policy, colour(policy)), *_now(turn, colour(policy), by_harm))
        heading = Table.grid(padding=(0, 2))
        bar = (
            [ProgressBar(self._epochs, view.epochs, 20, complete_style=colour("pchac"))]
            if self._epochs
            else []
        )
        heading.add_row(Text(self._position(view.latest), "bold"), *bar)
        # In a short terminal, the means so far matter more than this epoch.
        fits = 2 * len(view.standings) + 8 <= self._console.height
        return Group("", heading, Group(now, "") if fits else Group(), _standings(self._site, view))


def _table(first: str, *others: str) -> Table:
    table = Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, header_style="dim"
    )
    table.add_column(first, overflow="fold")
    for heading in others:
        table.add_column(heading, justify="right", overflow="fold")
    return table


def _now(turn: Turn, style: str, by_harm: bool) -> list[Text | str]:
    config, outcome = turn.step.config, turn.step.outcome
    marks = [
        "·" if ru in config.asleep else _BARS[min(int(load * len(_BARS)), len(_BARS) - 1)]
        for ru, load in enumerate(outcome.dl_load[:MAX_DRAWN_RUS])
    ]
    return [
        Text("".join(marks) + "…" * (len(outcome.dl_load) > MAX_DRAWN_RUS), style),
        str(len(outcome.dl_load) - len(config.asleep)),
        config.split,
        f"{config.tdd_dl:g}",
        f"{config.mec_fraction:g}",
        f"{outcome.kpis.harmed_share:.1%}" if by_harm else f"{outcome.kpis.p95_latency_ms:.1f}",
        Text("met", "green") if outcome.sla_met else Text("missed", "red"),
    ]


def _standings(site: Site, view: View) -> Table:
    harm = counts_harm(site)
    paper = counts_latency(site) or not harm
    headings = (
        ["Net utility $/h", "", "p95 ms", ""] * paper
        + ["Power kW", ""]
        + ["Users harmed", "Lost coverage"] * harm
    )
    table = _table("Policy", *headings, "SLA met")
    for policy, each in view.standings.items():
        gain = Text(f"({each.net_utility_gain_usd_h:+.2f})", _verdict(each.net_utility_gain_usd_h))
        compared = policy != "baseline"
        service = (
            f"{each.net_utility_usd_h:.2f}",
            gain if compared else None,
            f"{each.p95_latency_ms:.1f}",
            _change(each.p95_latency_saved) if compared else None,
        )
        table.add_row(
            Text(policy, colour(policy)),
            *service * paper,
            f"{each.power_w / 1000:.2f}",
            _change(each.energy_saved) if compared else None,
            *(f"{each.harmed_share:.2%}", f"{each.uncovered_share:.3%}") * harm,
            f"{each.sla_met:.0%}",
        )
    return table


def _change(saved: float | None) -> Text:
    return Text() if saved is None else Text(f"({0 - saved:+.0%})", _verdict(saved))


def _verdict(gain: float) -> str:
    return "green" if gain > 0 else "red" if gain < 0 else ""


def print_result(site: Site, view: View, about: dict[str, object], as_json: bool) -> None:
    """`about` names the site, scenario and seed."""
    if as_json:
        policies = {policy: asdict(each) for policy, each in view.standings.items()}
        result = {"version": 1, "simulated": True, **about, "epochs": view.epochs, "policies": policies}
        print(json.dumps(result, indent=2), flush=True)
        return
    console = _console(stderr=False)
    console.print(
        f"\nSimulated: site {about['site']}, scenario {about['scenario']}, seed {about['seed']}.",
        style="bold",
    )
    console.print(f"Means of {view.epochs} epochs, with the change from the baseline in brackets.\n")
    console.print(_standings(site, view))
    if unanswered := max(each.unanswered_epochs for each in view.standings.values()):
        console.print(f"\nThe xApp gave no decision in {unanswered} of {view.epochs} epochs.", style="yellow")
