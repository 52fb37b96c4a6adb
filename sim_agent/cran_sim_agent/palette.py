"""One colour for each policy, so that the terminal, the page, the reports and the dashboards agree."""

import zlib

# Mid-tones, which read on white and on near-black.
COLOURS = {
    "baseline": "#8a94a6",
    "pchac": "#2f81f7",
    "threshold": "#e8a013",
    "dqn": "#12a87a",
    "ppo": "#d6589f",
    "ddpg": "#e5633a",
    "morl": "#9068e8",
    "oracle": "#14b3c7",
}
_OTHERS = ("#7fae1b", "#b5764a", "#e0475f", "#5f72d9", "#4d9d9a", "#b8a21a", "#bb5fd0", "#6fa3c9")


def colour(policy: str) -> str:
    """As `#rrggbb`. Any other name gets the same colour in every run."""
    return COLOURS.get(policy) or _OTHERS[zlib.crc32(policy.encode()) % len(_OTHERS)]
