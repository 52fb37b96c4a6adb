"""`cran-xapp run`."""

from __future__ import annotations

import json
import math
import os
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cran_xapp.cli import link_options as shared
from cran_xapp.cli.link_options import seconds
from cran_xapp.cli.options import check_users_per_load, key_values, option, read_token, show_notes
from cran_xapp.cli.serve import ModelsOption
from cran_xapp.errors import InputError

if TYPE_CHECKING:
    from cran_xapp.field.link.feed import Feed
    from cran_xapp.field.link.runner import Decide
    from cran_xapp.ran.site import Site

MAX_POLL_S, PRACTICE_POLL_S = 5, 0.05
DEEP_WAKE_S = 10  # the slower hardware category of TR 38.864
HOLD_EPOCHS = 4


def run_link(
    site: shared.SiteOption = None,
    records: Annotated[
        str | None, option("--records", "A source: the URL of the latest KPM records.", metavar="URL")
    ] = None,
    prometheus: Annotated[
        str | None, option("--prometheus", "A source: Prometheus, with --query.", metavar="URL")
    ] = None,
    folder: Annotated[
        Path | None, option("--folder", "A source: a folder into which PM files drop.", metavar="DIR")
    ] = None,
    query: Annotated[
        list[str] | None,
        option("--query", "The PromQL for one measurement. Repeatable.", metavar="NAME=PROMQL"),
    ] = None,
    cell_label: Annotated[str, option("--cell-label", "The label with a cell's id, nci or eci.")] = "cell",
    csv: Annotated[
        list[str] | None,
        option("--csv", "How to read the folder's files, as for replay.", metavar="KEY=VALUE"),
    ] = None,
    feed_user: Annotated[
        str | None, option("--feed-user", "For basic authentication.", metavar="NAME")
    ] = None,
    feed_secret_file: Annotated[Path | None, shared.secret_file("feed", "The source's")] = None,
    users_per_load: Annotated[
        float | None,
        option("--users-per-load", "With no user count: the users of a full cell. Without it, from traffic."),
    ] = None,
    xapp: Annotated[
        str | None, option("--xapp", "The xApp that decides. Without it, this process does.", metavar="URL")
    ] = None,
    token_file: Annotated[
        Path | None, option("--token-file", "The xApp's token. Or set CRAN_XAPP_TOKEN.", metavar="FILE")
    ] = None,
    policy: Annotated[str, option("--policy", "The policy that decides.")] = "pchac",
    models: ModelsOption = None,
    live: Annotated[bool, option("--live", "Send orders. Without it, only record the decisions.")] = False,
    o1: shared.O1Option = None,
    o1_style: shared.StyleOption = "ces",
    o1_user: shared.O1UserOption = None,
    o1_secret_file: shared.O1SecretOption = None,
    trust_etag: Annotated[
        bool, option("--trust-etag", "Never wake a cell whose ETag has changed since we slept it.")
    ] = False,
    ca_file: shared.CaOption = None,
    limit: Annotated[
        list[str] | None,
        option(
            "--limit", "What must hold where users went, as in 'drop_pct<2'. Repeatable.", metavar="KPI<N"
        ),
    ] = None,
    max_load: Annotated[float, option("--max-load", "The same for their load, from 0 to 1.")] = 0.8,
    hold_s: Annotated[
        float | None, seconds("--hold-s", "How long a first rollback holds a cell. Without it, 4 epochs.")
    ] = None,
    epochs: Annotated[int, option("--epochs", "Stop after this many; 0 for no end.", min=0, metavar="N")] = 0,
    epoch_s: Annotated[float | None, seconds("--epoch-s", "The period, if not the site's.", 0.001)] = None,
    late_s: Annotated[
        float | None, seconds("--late-s", "How overdue a period may be. Without it, half an epoch.")
    ] = None,
    wake_s: Annotated[
        float | None,
        seconds("--wake-s", "A cell's time to wake. Without it, 10 or a tenth of an epoch if less."),
    ] = None,
    timeout_s: shared.TimeoutOption = 5,
    settle_s: shared.SettleOption = 30,
    state: shared.StateOption = None,
    metrics_port: Annotated[
        int | None, option("--metrics-port", "Serve /metrics here.", min=0, max=65535, metavar="N")
    ] = None,
    metrics_host: Annotated[
        str, option("--metrics-host", "Its address. It asks for no token.")
    ] = "127.0.0.1",
    clock: Annotated[
        str | None, option("--clock", "To rehearse: keep the time of cran-sim ran's /clock.", metavar="URL")
    ] = None,
) -> None:
    """Read a live network's counters and decide. With --live, sleep and wake its cells over O1."""
    from cran_xapp.field.link.clock import Clock, PracticeClock
    from cran_xapp.field.link.control import RECORD, SHADOW_RECORD, O1Options, in_control, usual_folder
    from cran_xapp.field.link.errand import Errand, StoppedError
    from cran_xapp.field.link.provisioning import targets
    from cran_xapp.field.link.record import Record
    from cran_xapp.field.link.rollback import parse_limit
    from cran_xapp.field.peer import Peer, http_url
    from cran_xapp.field.stop import Stop
    from cran_xapp.ran.site_file import load_site

    if [records, prometheus, folder].count(None) != 2:
        raise InputError("give one source of counters: --records URL, --prometheus URL or --folder DIR")
    for flag, given, needs, there in (
        ("--query", query, "--prometheus", prometheus),
        ("--csv", csv, "--folder", folder),
        ("--live", live, "--o1", o1),
    ):
        if given and not there:
            raise InputError(f"needs {needs}", flag)
    if not 0 < max_load <= 1:
        raise InputError(f"give a fraction above 0 and at most 1, not {max_load:g}", "--max-load")
    check_users_per_load(users_per_load)
    loaded, limits = load_site(site), [parse_limit(each) for each in limit or ()]
    addresses = targets(o1, o1_style, loaded) if o1 else {}
    connect = partial(shared.connect, ca_file=ca_file, timeout_s=timeout_s)
    connect_feed = partial(connect, secret=shared.credentials("feed", feed_user, feed_secret_file))
    connect_o1 = partial(connect, secret=shared.credentials("o1", o1_user, o1_secret_file))
    state, stop = state or usual_folder(loaded.name), Stop()
    try:
        state.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make {state}: {error.strerror}", "--state") from None

    with ExitStack() as held:
        time = Clock()
        if clock:
            url = http_url(clock, "--clock")
            time = PracticeClock(held.enter_context(Peer(url, None, ca_file, timeout_s)), url)
        record, board = held.enter_context(Record(state / (RECORD if live else SHADOW_RECORD), time)), None
        if live:
            # Before anything slow, such as loading the kernel: an earlier run may have left cells asleep.
            options = O1Options(connect_o1, settle_s, trust_etag)
            board = held.enter_context(in_control(state, addresses, options, record, time, stop, loaded.name))

        from cran_xapp.field.link.metrics import Metrics
        from cran_xapp.field.link.runner import Plan, Runner

        epoch_s = epoch_s or loaded.epoch_s
        plan = Plan(
            policy=policy,
            epochs=epochs,
            epoch_s=epoch_s,
            late_s=epoch_s / 2 if late_s is None else late_s,
            hold_s=HOLD_EPOCHS * epoch_s if hold_s is None else hold_s,
            wake_s=min(DEEP_WAKE_S, epoch_s / 10) if wake_s is None else wake_s,
            settle_s=settle_s,
            timeout_s=timeout_s,
            poll_s=PRACTICE_POLL_S if clock else min(MAX_POLL_S, epoch_s / 20),
            limits=limits,
            max_load=max_load,
            users_per_load=users_per_load,
        )
        feed: Feed
        if folder:
            from cran_xapp.field.link.folder_feed import FolderFeed

            hints = key_values(csv, "--csv", "date_order=dmy")
            feed = FolderFeed(folder, hints, loaded, epoch_s, plan.late_s / 2, plan.kpi_names, show_notes)
        elif prometheus is not None:
            from cran_xapp.field.link.prometheus_feed import PrometheusFeed

            url, queries = (
                http_url(prometheus, "--prometheus"),
                key_values(query, "--query", "RRU.PrbTotDl=prb"),
            )
            peer = held.enter_context(connect_feed(url))
            feed = PrometheusFeed(peer, url, queries, cell_label, loaded, plan.kpi_names)
        else:
            from cran_xapp.field.link.records_feed import RecordsFeed

            url = http_url(records or "", "--records")
            feed = RecordsFeed(held.enter_context(connect_feed(url)), url, loaded, plan.kpi_names)

        show_notes([*loaded.sleep_rule.describe(), f"the record is {record.path}"])
        if xapp:
            decide = _remote(xapp, token_file, ca_file, timeout_s, loaded, held)
        else:
            try:  # a first start compiles the kernel, for a minute
                decide = Errand("loading", stop, math.inf)(partial(_in_process, loaded, models, policy))
            except StoppedError:
                return
        runner = Runner(loaded, plan, feed, decide, board, addresses, record, time, stop)
        if metrics_port is not None:
            record.listeners.append((metrics := Metrics(runner)).count)
            show_notes([f"metrics are on port {metrics.serve(metrics_host, metrics_port)}"])
        record.write("start", site=loaded.name, live=live, policy=policy, epoch_s=epoch_s)
        if record.failure:
            raise InputError(record.failure, "--state")
        runner.run()
        record.write("stop", signal=stop.signal)


def _pinned(site: Site) -> dict[str, list[object]] | None:
    """The limits that hold the split, TDD ratio and offload as they are, or None if the site's own do."""
    knobs = dict(zip(("splits", "tdd_dl", "mec_fractions"), site.baseline_config, strict=False))
    is_open = any(getattr(site.limits, name) != (value,) for name, value in knobs.items())
    return {name: [value] for name, value in knobs.items()} if is_open else None


def _remote(
    url: str, token_file: Path | None, ca_file: Path | None, timeout_s: float, site: Site, held: ExitStack
) -> Decide:
    from cran_xapp.field.xapp_client import OptionNames, XappClient

    if _pinned(site):
        show_notes(["only sleep is applied, so pin the split and the TDD ratio in the xApp's limits"])
    token = read_token(None if token_file else os.environ.get("CRAN_XAPP_TOKEN") or None, token_file)
    names = OptionNames("--xapp", "--token-file or CRAN_XAPP_TOKEN")
    return held.enter_context(XappClient(url, token, ca_file, timeout_s, options=names)).decide


def _in_process(site: Site, models: Path | None, policy: str) -> Decide:
    from cran_xapp.control.catalog import Catalog
    from cran_xapp.control.messages import DecideRequest, parse

    if limits := _pinned(site):
        show_notes(["only sleep is applied, so the split, TDD ratio and offload are held at the baseline's"])
        site = site.with_settings(limits=limits)
    controller = Catalog([site], models).controller(None)
    controller.read(DecideRequest(ru_load={}, connected={}, policy=policy))  # an unknown policy fails here
    controller.warm_up()
    return lambda request: controller.decide(parse(DecideRequest, json.dumps(request).encode()))
