"""Checks the JSON result of a demo that ran from the installed wheel."""

import importlib.util
import json
import sys
from pathlib import Path

assert importlib.util.find_spec("torch") is None, "serving must not need torch"
policies = json.loads(Path(sys.argv[1]).read_text())["policies"]
assert set(policies) == {"baseline", "threshold", "pchac", "dqn", "ppo", "ddpg", "morl"}, sorted(policies)
for name, result in policies.items():
    assert (result["epochs"], result["unanswered_epochs"]) == (96, 0), name
    assert result["overruled"] < 0.5, f"{name} hardly decided for itself"
for gain in ("net_utility_gain_usd_h", "p95_latency_saved", "energy_saved"):
    assert policies["pchac"][gain] > 0, gain
    print(f"pchac {gain}: {policies['pchac'][gain]:.3f}")
