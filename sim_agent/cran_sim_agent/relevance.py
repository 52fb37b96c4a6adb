"""Which measures mean something on a site, so that the terminal and the reports show the same ones."""

from cran_xapp.ran.site import Site


def counts_harm(site: Site) -> bool:
    """The paper's network is judged by the paper's SLA alone."""
    return not site.follows_paper


def counts_latency(site: Site) -> bool:
    return site.sla.p95_latency_ms is not None or site.weights.latency > 0
