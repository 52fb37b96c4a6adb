"""The twin: a stand-in for the true users, fitted to the counters, on which decisions are priced."""
