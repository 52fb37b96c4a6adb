"""A near-real-time, RIC-style control service for 5G Cloud-RAN."""
