"""The O-RAN side, with no HTTP: A1 policies and their effects, KPM records and O1 patches."""
