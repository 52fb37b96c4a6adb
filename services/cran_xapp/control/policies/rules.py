"""The policies that follow a fixed rule."""

from cran_xapp.control.policies import least_loaded
from cran_xapp.control.situation import Situation
from cran_xapp.ran.site import Config, Site


class Baseline:
    """What the site runs with no controller."""

    def propose(self, situation: Situation) -> Config:
        return situation.site.baseline_config


class NeighbourRule:
    """For the paper's network: one RU an epoch wakes beside a busy one, or sleeps when all are quiet."""

    WAKE_ABOVE = 0.5
    QUIET_BELOW = 0.35
    SLEEP_BELOW = 0.15
    MIN_AWAKE = 2

    def propose(self, situation: Situation) -> Config:
        site, asleep = situation.site, situation.current.asleep - situation.unavailable
        awake = [ru for ru in least_loaded(situation) if ru not in asleep]
        load = {ru: situation.ru_load[ru] or 0.0 for ru in awake}
        busiest = max(awake, key=load.__getitem__, default=None)
        if busiest is not None and load[busiest] > self.WAKE_ABOVE and asleep:
            squared_m2 = ((site.positions_m - site.positions_m[busiest]) ** 2).sum(axis=1)
            asleep -= {min((ru for ru in site.id_order if ru in asleep), key=lambda ru: squared_m2[ru])}
        elif busiest is not None and load[busiest] < self.QUIET_BELOW and len(awake) > self.MIN_AWAKE:
            never = site.sleep_rule.never
            asleep |= set([ru for ru in awake if load[ru] < self.SLEEP_BELOW and ru not in never][:1])
        return Config("7.2", 0.8, 0.6, asleep)


class LayerRule:
    """The vendors' carrier shutdown, for each sector on its own.

    The highest carrier that is awake sleeps if the sector's traffic would leave the others under one load.
    Every carrier wakes when any passes another.
    """

    def __init__(self, site: Site) -> None:
        self._settings, layout = site.threshold, site.layout
        carriers = [site.carrier_list[at] for at in site.carrier_of]
        self._size_mhz = [
            each.bandwidth_mhz * (site.baseline.tdd_dl if each.duplex == "tdd" else 1) for each in carriers
        ]
        # For each sector: its cells that may sleep, lowest first, and those that stay to take their users.
        self._groups: list[tuple[list[int], list[int]]] = []
        for sector in dict.fromkeys(layout.sector):
            layers = [ru for ru in sector if layout.cover[ru] and ru not in site.sleep_rule.never]
            others = {*sector, *(cover for ru in layers for cover in layout.cover[ru])}.difference(layers)
            if layers:
                self._groups.append((layers, sorted(others)))

    def propose(self, situation: Situation) -> Config:
        load, size, off = situation.ru_load, self._size_mhz, situation.ordered.asleep | situation.unavailable
        asleep = set(off)
        for layers, others in self._groups:
            up = [ru for ru in (*others, *layers) if ru not in off]
            if any((load[ru] or 0) > self._settings.wake_above for ru in up):
                asleep.difference_update(layers)
            elif up and up[-1] in layers:
                # A recording made with every cell awake also shows the traffic of those ordered to sleep.
                traffic = sum((load[ru] or 0) * size[ru] for ru in (*others, *layers))
                if traffic < self._settings.sleep_below * sum(size[ru] for ru in up[:-1]):
                    asleep.add(up[-1])
        return situation.site.baseline_config._replace(asleep=frozenset(asleep))
