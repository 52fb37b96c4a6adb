"""`cran-xapp`."""

from cran_xapp.cli.calibrate import calibrate
from cran_xapp.cli.decide import decide
from cran_xapp.cli.frame import new_app, run
from cran_xapp.cli.replay import replay
from cran_xapp.cli.run import run_link
from cran_xapp.cli.serve import serve
from cran_xapp.cli.site import site
from cran_xapp.cli.train import train
from cran_xapp.cli.wake import wake

app = new_app("A near-real-time control service for 5G Cloud-RAN.")
app.command()(serve)
app.command()(decide)
app.command()(site)
app.command()(calibrate)
app.command()(replay)
app.command("run")(run_link)
app.command()(wake)
app.command()(train)


def main() -> None:
    run(app)
