"""`cran-sim`."""

from cran_sim_agent.cli.evaluate import evaluate
from cran_sim_agent.cli.loadtest import loadtest
from cran_sim_agent.cli.ran import ran
from cran_sim_agent.cli.run import demo, run_agent
from cran_xapp.cli.frame import new_app, run

app = new_app("Simulate a 5G Cloud-RAN against cran-xapp, and measure the result.")
app.command()(demo)
app.command("run")(run_agent)
app.command()(ran)
app.command()(evaluate)
app.command()(loadtest)


def main() -> None:
    run(app)
