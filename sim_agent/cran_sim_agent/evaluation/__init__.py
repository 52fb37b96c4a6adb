"""`cran-sim evaluate`: policies on identical users, as tables and a report."""
