"""`cran-sim ran`."""

import ssl
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from cran_sim_agent.cli.run import SeedOption, option, seconds
from cran_sim_agent.cli.world_options import ScenarioOption, SetOption, chosen_world
from cran_xapp.cli.link_options import O1SecretOption, O1UserOption, credentials
from cran_xapp.errors import InputError

MIN_INTERVAL_S = 0.1


def ran(
    site: Annotated[Path, option("--site", "A site file, town or reference.", metavar="FILE")] = Path("town"),
    scenario: ScenarioOption = "day",
    settings: SetOption = None,
    seed: SeedOption = 0,
    interval: Annotated[
        float, seconds("--interval", "Real seconds for each epoch. At 0, only PUT /clock moves time.")
    ] = 2,
    real_time: Annotated[
        bool, option("--real-time", "Keep this machine's time instead; --set epoch_s=N gives the period.")
    ] = False,
    folder: Annotated[Path | None, option("--folder", "Also drop PM files here.", metavar="DIR")] = None,
    host: Annotated[str, option("--host", "Where it listens. Only O1 can ask for a secret.")] = "127.0.0.1",
    port: Annotated[int, option("--port", "0 takes a free one.", min=0, max=65535, metavar="N")] = 8091,
    o1_user: O1UserOption = None,
    o1_secret_file: O1SecretOption = None,
    tls_cert: Annotated[
        Path | None,
        option("--tls-cert", "A PEM file with a certificate and its key, for HTTPS.", metavar="FILE"),
    ] = None,
) -> None:
    """A practice RAN for cran-xapp run: three feeds of counters, and a strict O1 server."""
    from cran_sim_agent.live.server import listen, url_of
    from cran_sim_agent.practice.pm_drop import PmDrop
    from cran_sim_agent.practice.server import PracticeRan

    secret, tls = credentials("o1", o1_user, o1_secret_file), None
    if tls_cert:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            tls.load_cert_chain(tls_cert)
        except OSError:
            raise InputError(
                f"{tls_cert} is no PEM file with a certificate and its key", "--tls-cert"
            ) from None
    if real_time:
        settings = [*(settings or ()), f"start={datetime.now(UTC).isoformat(timespec='seconds')}"]
    with listen(host, port) as listener:
        world = chosen_world(site, scenario, settings, seed)
        speed = 1 if real_time else world.epoch_s / max(interval, MIN_INTERVAL_S) * bool(interval)
        files = PmDrop(folder, world.site, world.epoch_s, seed) if folder else None
        network = PracticeRan(world, speed, files, secret.header() if secret else None)
        typer.echo(f"Listening on {url_of(listener).replace('http', 'https' if tls else 'http', 1)}")
        network.serve(listener, tls, time.time() - world.start.timestamp() if real_time else 0)
    typer.echo(network.summary_line())
