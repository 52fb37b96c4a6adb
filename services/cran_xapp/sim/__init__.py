"""Ground truth: users, scenarios, the closed loop and the oracle."""
