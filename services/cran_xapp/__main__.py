from cran_xapp.cli.main import main

main()
