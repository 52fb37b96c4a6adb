"""`cran-xapp calibrate`: what a site's history and measurement reports show of it."""
