"""The agent at work: it plays a world against a running xApp, and shows what happens."""
