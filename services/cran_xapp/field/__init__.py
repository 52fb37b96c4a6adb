"""Work on an operator's own network and counters."""
