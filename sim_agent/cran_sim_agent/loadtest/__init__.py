"""`cran-sim loadtest`: how fast an xApp decides, under realistic requests."""
