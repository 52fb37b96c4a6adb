"""`cran-xapp`."""

from cran_xapp.cli.frame import new_app, run

app = new_app("A near-real-time control service for 5G Cloud-RAN.")


def main() -> None:
    run(app)
