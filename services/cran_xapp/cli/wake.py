"""`cran-xapp wake`."""

from functools import partial

from cran_xapp.cli import link_options as shared
from cran_xapp.errors import InputError


def wake(
    site: shared.SiteOption = None,
    state: shared.StateOption = None,
    o1: shared.O1Option = None,
    o1_style: shared.StyleOption = "ces",
    o1_user: shared.O1UserOption = None,
    o1_secret_file: shared.O1SecretOption = None,
    ca_file: shared.CaOption = None,
    timeout_s: shared.TimeoutOption = 5,
    settle_s: shared.SettleOption = 30,
) -> None:
    """Wake the cells that a run left asleep, and no others. Its journal has their addresses.

    Give --site or --state as the run had them, and --o1 only if the server has moved.
    """
    from cran_xapp.field.link.clock import Clock
    from cran_xapp.field.link.control import JOURNAL, RECORD, O1Options, in_control, usual_folder
    from cran_xapp.field.link.provisioning import targets
    from cran_xapp.field.link.record import Record
    from cran_xapp.field.stop import Stop
    from cran_xapp.ran.site_file import load_site

    # With --state, a site file that has been spoilt since must not keep cells asleep.
    folder = state or usual_folder(load_site(site).name)
    if not any((folder / name).exists() for name in (JOURNAL, RECORD)):
        raise InputError(f"no live run has used {folder}; give --site or --state as the run had them")
    secret = shared.credentials("o1", o1_user, o1_secret_file)
    connect = partial(shared.connect, secret=secret, ca_file=ca_file, timeout_s=timeout_s)
    moved, clock = targets(o1, o1_style, load_site(site)) if o1 else {}, Clock()
    with Record(folder / RECORD, clock) as record:
        with in_control(folder, moved, O1Options(connect, settle_s, False), record, clock, Stop(), None):
            pass
        record.say("no cell is asleep by our order")
