"""What `cran-xapp` and `cran-sim` share: how they start, and how they fail."""

import gc
import sys
from typing import Annotated

import typer

from cran_xapp import YOUNG_OBJECTS
from cran_xapp.errors import CranError

JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def new_app(summary: str) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        # Plain help starts faster, and a pretty traceback could show a token.
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )

    @app.callback(help=summary)
    def options(
        version: Annotated[
            bool, typer.Option("--version", is_eager=True, callback=_show_version, help="Print the version.")
        ] = False,
    ) -> None:
        pass

    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("cran-xapp"))
        raise typer.Exit


def run(app: typer.Typer) -> None:
    """Turns any error that a user can mend into one line and an exit status."""
    gc.set_threshold(YOUNG_OBJECTS)
    try:
        app()
    except CranError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
