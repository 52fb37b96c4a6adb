"""The sites that a service or command decides for, each with its controller."""

import logging
from collections.abc import Sequence
from pathlib import Path

from cran_xapp.control.controller import Controller
from cran_xapp.control.policies.models import load_models
from cran_xapp.errors import InputError, NotFoundError, listed, quoted, suggest
from cran_xapp.ran.site import Site


class Catalog:
    def __init__(self, sites: Sequence[Site], models_dir: Path | None = None, guard: bool = True) -> None:
        self.controllers: dict[str, Controller] = {}
        self.models = load_models(sites, models_dir)
        for model in self.models:
            if model.fault and not model.shipped:
                logging.getLogger(__name__).warning("refused: %s", model.refusal(sites[0]))
        for site in sites:
            for note in site.notes:
                logging.getLogger(__name__).warning("note: site %s: %s", site.name, note)
            if site.name in self.controllers:
                raise InputError(f"two site files are named {site.name}; give each its own `name`")
            policies = {
                each.name: each.policies[site.name] for each in self.models if site.name in each.policies
            }
            refused = {each.name: each.refusal(site) for each in self.models if each.name not in policies}
            self.controllers[site.name] = Controller(site, policies, guard, refused)
        self._only = self.controllers[sites[0].name] if len(sites) == 1 else None

    def controller(self, site: str | None) -> Controller:
        if site is None:
            if self._only is None:
                raise InputError(f"missing; name one of {listed(self.controllers)}", "site")
            return self._only
        if site not in self.controllers:
            raise NotFoundError(f"there is no site {quoted(site)}; {suggest(site, self.controllers)}", "site")
        return self.controllers[site]

    def warm_up(self) -> None:
        """Compiles or loads the kernel, and runs every policy once, so that no caller waits for that."""
        for controller in self.controllers.values():
            controller.warm_up()
