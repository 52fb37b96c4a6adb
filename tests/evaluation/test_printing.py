from cran_sim_agent.evaluation.stats import Estimate
from cran_sim_agent.evaluation.tables import Column, Table, print_tables


def test_a_wide_table_is_printed_in_blocks_and_names_stay_text(capsys):
    columns = [Column("policy", "Policy"), *(Column(str(n), f"Share {n}", ".1%") for n in range(20))]
    row = ["[red]:smile:", *(Estimate(n / 100, 0.005) for n in range(20))]
    print_tables("Heading", [Table("wide", "Wide", columns, [row])])
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("[red]:smile:")]
    assert len(lines) == 2
    assert all(f"{n}.0% ± 0.5" in " ".join(lines) for n in range(20))
