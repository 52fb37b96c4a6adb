from cran_sim_agent.cli.main import main

main()
