"""A near-real-time, RIC-style control service for 5G Cloud-RAN."""

# For `gc.set_threshold`. Imports and batches make many objects and few cycles, and the default is 700.
YOUNG_OBJECTS = 50_000
