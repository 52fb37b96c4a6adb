"""The built-in town: an inventory of three-sector masts with up to three bands. Every value is invented."""

import math
from typing import Any

import numpy as np

SPACING_M = 420
# For each carrier: its description, transmit power in dBm, and a typical radio's watts idle and at full load.
_CARRIERS = {
    "L700": ({"frequency_mhz": 770, "bandwidth_mhz": 10, "duplex": "fdd"}, 44, 140, 300),
    "L2100": ({"frequency_mhz": 2140, "bandwidth_mhz": 20, "duplex": "fdd"}, 46, 210, 440),
    "N3600": ({"frequency_mhz": 3650, "bandwidth_mhz": 80, "duplex": "tdd"}, 50, 460, 980),
}
_SLEEP_SHARE = 0.45  # of idle watts
_SHARE_WITH_5G = 0.75  # of the masts


def town_data(columns: int = 4, rows: int = 3, seed: int = 0) -> dict[str, Any]:
    """A site file's content, for masts on a disturbed hexagonal grid. The defaults give `--site town`."""
    rng = np.random.default_rng([columns, rows, seed])
    rus: list[dict[str, Any]] = []
    for at in range(columns * rows):
        row, column = divmod(at, columns)
        place = np.array([column + 0.5 * (row % 2), row * math.sqrt(3) / 2]) + rng.uniform(0.35, 0.65, 2)
        x_m, y_m = (SPACING_M * place).round().tolist()
        mast = {"mast": f"M{at + 1}", "x_m": x_m, "y_m": y_m, "height_m": int(rng.integers(22, 38))}
        heading_deg, n_bands = rng.uniform(0, 120), 2 + (rng.random() < _SHARE_WITH_5G)
        for sector, letter in enumerate("ABC"):
            azimuth_deg = round(heading_deg + 120 * sector + rng.uniform(-15, 15)) % 360
            antenna = {"azimuth_deg": azimuth_deg, "tilt_deg": int(rng.integers(5, 11))}
            for name, (_, dbm, idle_w, full_w) in list(_CARRIERS.items())[:n_bands]:
                size = rng.uniform(0.85, 1.15)
                watts = {"idle_w": idle_w, "full_load_w": full_w, "sleep_w": _SLEEP_SHARE * idle_w}
                identity = {"nci" if name.startswith("N") else "eci": len(rus) + 1}
                cell = {"id": f"{mast['mast']}-{letter}-{name}", "carrier": name, "tx_power_dbm": dbm}
                rus.append(
                    cell | mast | antenna | identity | {key: round(size * watts[key]) for key in watts}
                )
    return {
        "version": 2,
        "name": "town",
        "epoch_s": 900,
        "time_zone": "UTC",
        "area_m": [
            round(SPACING_M * (columns + 0.5)),
            round(SPACING_M * (1 + (rows - 1) * math.sqrt(3) / 2)),
        ],
        "plmn": {"mcc": "001", "mnc": "01"},
        "carriers": {name: carrier for name, (carrier, *_) in _CARRIERS.items()},
        "traffic": {"demand_mbps": 0.5},
        "rus": rus,
    }
