"""Carries out a plan, and presents the result."""

import json
from pathlib import Path
from typing import Any

from cran_sim_agent.evaluation.entrants import load_policies
from cran_sim_agent.evaluation.output import Report
from cran_sim_agent.evaluation.paper import report as paper_report
from cran_sim_agent.evaluation.paper import run as paper_run
from cran_sim_agent.evaluation.plan import Plan
from cran_sim_agent.evaluation.savings import report as savings_report
from cran_sim_agent.evaluation.savings import run as savings_run
from cran_sim_agent.evaluation.seeds import Pool
from cran_sim_agent.evaluation.tables import print_tables

PRINTED = {"savings": savings_report.PRINTED, "paper": paper_report.PRINTED}


def evaluate(plan: Plan, workers: int | None = None, trade_offs: bool = True) -> Report:
    """Without `trade_offs`, the Pareto front lacks PCHAC's other priorities, which take time."""
    load_policies(plan.site_for(plan.seeds[0]), plan.policies, plan.models)  # fail before any work
    pool = Pool(workers, plan.seeds)
    if plan.preset == "paper":
        return paper_report.report(paper_run.run(plan, pool))
    return savings_report.report(savings_run.run(plan, pool, trade_offs))


def show(report: Report, page: Path | None, as_json: bool) -> None:
    plan, tables = report.plan, {table.name: table for table in report.tables}
    if as_json:
        result: dict[str, Any] = {
            "version": 1,
            "description": plan.describe(),
            "seeds": plan.seeds,
            "report": page and str(page),
            "tables": {name: table.records() for name, table in tables.items()},
        }
        print(json.dumps(result, indent=2, allow_nan=False))
        return
    print_tables(plan.describe(), [tables[name] for name in PRINTED[plan.preset]])
    if page:
        print(f"\nReport: {page}")
