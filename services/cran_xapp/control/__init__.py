"""Decisions from a site file and telemetry alone."""
