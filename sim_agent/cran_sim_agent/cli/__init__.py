"""The `cran-sim` commands. Each imports what it needs when it runs."""
