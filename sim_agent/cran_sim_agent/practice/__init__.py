"""`cran-sim ran`: a simulated RAN with the feeds and the O1 interface of a real one, to rehearse with."""
