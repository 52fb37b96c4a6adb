"""`cran-xapp run`: the link from a live network's counters to its O1 interface."""
