"""`cran-xapp serve`."""

from pathlib import Path
from typing import Annotated, Literal

from cran_xapp.cli.options import option, read_token

SitesOption = Annotated[
    list[Path] | None,
    option(
        "--site", "A site file, or town; repeat for several. Without it, the reference site.", metavar="FILE"
    ),
]
ModelsOption = Annotated[Path | None, option("--models", "A folder of ONNX policies.", metavar="DIR")]
NoGuardOption = Annotated[
    bool, option("--no-guard", "Skip the guard and A1 policies. For research and benchmarks only.")
]


def serve(
    host: Annotated[str, option("--host", "Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, option("--port", "0 takes a free one, and logs it.", min=0, max=65535)] = 8080,
    site: SitesOption = None,
    models: ModelsOption = None,
    workers: Annotated[int, option("--workers", "Processes; one for each core.", min=1, max=256)] = 1,
    no_guard: NoGuardOption = False,
    store: Annotated[
        str | None,
        option(
            "--store",
            "Where A1 policies are kept: a SQLite file, or a redis:// or valkey:// URL. "
            "Without it, a file in the user's data folder.",
            metavar="FILE|URL",
        ),
    ] = None,
    token: Annotated[
        str | None,
        option("--token", "The bearer token. Other users can see a command line; prefer the variable."),
    ] = None,
    token_file: Annotated[
        Path | None, option("--token-file", "A file with the token.", metavar="FILE")
    ] = None,
    allow_anonymous: Annotated[
        bool, option("--allow-anonymous", "Serve other machines with no token.")
    ] = False,
    allowed_host: Annotated[
        list[str] | None,
        option("--allowed-host", "A DNS name that callers with no token use.", metavar="NAME"),
    ] = None,
    tls_cert: Annotated[
        Path | None, option("--tls-cert", "A PEM certificate, for HTTPS.", metavar="FILE")
    ] = None,
    tls_key: Annotated[Path | None, option("--tls-key", "The certificate's PEM key.", metavar="FILE")] = None,
    read_timeout: Annotated[int, option("--read-timeout", "Seconds for a request to arrive.", min=1)] = 10,
    keep_alive: Annotated[int, option("--keep-alive", "Seconds that an idle connection stays.", min=1)] = 120,
    shutdown_timeout: Annotated[
        int, option("--shutdown-timeout", "Seconds for requests in hand to finish at a stop.", min=1)
    ] = 20,
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"],
        option("--log-level", "Logs are JSON.", case_sensitive=False),
    ] = "info",
    access_log: Annotated[bool, option("--access-log", "Log every request.")] = False,
) -> None:
    """Run the HTTP service."""
    from cran_xapp.api import server
    from cran_xapp.api.options import Options
    from cran_xapp.ran.site_file import load_site

    options = Options(
        sites=[load_site(path) for path in site] if site else [load_site(None)],
        host=host,
        port=port,
        models_dir=models,
        workers=workers,
        guard=not no_guard,
        store=store,
        token=read_token(token, token_file),
        allow_anonymous=allow_anonymous,
        allowed_hosts=tuple(allowed_host or ()),
        tls_cert=tls_cert,
        tls_key=tls_key,
        read_timeout_s=read_timeout,
        keep_alive_s=keep_alive,
        shutdown_timeout_s=shutdown_timeout,
        log_level=log_level,
        access_log=access_log,
    )
    server.serve(options)
