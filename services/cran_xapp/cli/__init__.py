"""The `cran-xapp` commands. Each imports what it needs when it runs."""
