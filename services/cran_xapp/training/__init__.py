"""Learning a policy: the Gymnasium environment, the four trainers and their export."""
