"""cran-xapp beside mosec, MLServer and a textbook FastAPI service: `python -m benchmarks.peers`."""
