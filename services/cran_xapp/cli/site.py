"""`cran-xapp site`."""

import json
import re
from pathlib import Path
from typing import Annotated

import typer

from cran_xapp.cli.frame import JsonOption
from cran_xapp.cli.options import ForceOption, check_out, comma_separated, key_values, show_notes
from cran_xapp.errors import InputError, quoted


def site(
    file: Annotated[
        Path, typer.Argument(metavar="TABLE", help="A row for each cell, with x_m and y_m or lat and lon.")
    ],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="Where to write. [default: print it]")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The site's name. [default: the file's]")] = None,
    extends: Annotated[
        str | None, typer.Option(metavar="reference", help="Take what is not stated from the reference site.")
    ] = None,
    tx_power_dbm: Annotated[float | None, typer.Option(help="An RU's transmit power.")] = None,
    idle_w: Annotated[float | None, typer.Option(help="What an RU draws when awake with no load.")] = None,
    full_load_w: Annotated[float | None, typer.Option(help="What an RU draws at full load.")] = None,
    sleep_w: Annotated[float | None, typer.Option(help="What an RU draws when asleep.")] = None,
    epoch_s: Annotated[float | None, typer.Option(help="Seconds between measurements.")] = None,
    height_m: Annotated[float | None, typer.Option(help="An RU's height above the ground.")] = None,
    fronthaul_gbps: Annotated[float | None, typer.Option(help="The capacity of an RU's link.")] = None,
    frequency_mhz: Annotated[float | None, typer.Option(help="The carrier of rows that give none.")] = None,
    bandwidth_mhz: Annotated[float | None, typer.Option(help="The bandwidth of rows that give none.")] = None,
    duplex: Annotated[
        str | None, typer.Option(metavar="fdd|tdd", help="For a carrier whose band does not settle it.")
    ] = None,
    time_zone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The site's time zone, such as Europe/Berlin.")
    ] = None,
    sleep_hours: Annotated[
        list[str] | None,
        typer.Option(metavar="FROM-TO", help="Local hours in which cells may sleep, such as 23:00-06:00."),
    ] = None,
    plmn: Annotated[str | None, typer.Option(metavar="MCC-MNC", help="The network, for A1 policies.")] = None,
    min_spacing_m: Annotated[
        float, typer.Option(help="Drop each mast that is nearer than this to one kept before it.")
    ] = 0,
    csv: Annotated[
        list[str] | None,
        typer.Option(
            "--csv", metavar="KEY=COLUMN", help="Which column holds id, lat or another setting. Repeatable."
        ),
    ] = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Make a site file from an inventory of cells.

    A site must state its transmit power, its three wattages and its epoch, or extend the reference site.
    An RU's own value, in a column such as tx_power_dbm, comes before the option.
    """
    from cran_xapp.files.carriers import Stated
    from cran_xapp.files.inventory import read_inventory
    from cran_xapp.files.site_text import site_data, site_notes, site_text
    from cran_xapp.files.thinning import thinned
    from cran_xapp.output import new_file
    from cran_xapp.ran.site_file import make_site

    if not 0 <= min_spacing_m <= 1e7:
        raise InputError(f"should be a distance from 0 up, not {min_spacing_m:g}", "--min-spacing-m")
    if duplex and duplex.lower() not in ("fdd", "tdd"):
        raise InputError(f"should be fdd or tdd, not {quoted(duplex)}", "--duplex")
    check_out(out, file)
    carrier = Stated(
        frequency_mhz=frequency_mhz, bandwidth_mhz=bandwidth_mhz, duplex=duplex and duplex.lower()
    )
    inventory = read_inventory(file, key_values(csv, "--csv", "id=Name"), carrier)
    notes = inventory.notes
    if min_spacing_m:
        rus = thinned(inventory.rus, min_spacing_m)
        notes.append(
            f"kept {len(rus):,} of {len(inventory.rus):,} RUs: whole masts at least {min_spacing_m:g} m "
            "apart, and any that covered_by names"
        )
        inventory = inventory._replace(rus=rus)
    top = {
        "name": name or file.stem[:64],
        "extends": extends,
        "epoch_s": epoch_s,
        "time_zone": time_zone,
        "sleep_hours": comma_separated(sleep_hours) or None,
        "plmn": _plmn(plmn),
    }
    settings = {
        "tx_power_dbm": tx_power_dbm,
        "idle_w": idle_w,
        "full_load_w": full_load_w,
        "sleep_w": sleep_w,
        "height_m": height_m,
        "fronthaul_gbps": fronthaul_gbps,
    }
    data = site_data(top, settings, inventory)
    made = make_site(data)
    notes += [*site_notes(data, made), *made.sleep_rule.describe()]
    text = json.dumps(data, indent=2) + "\n" if as_json else site_text(data, made)
    if out is None:
        typer.echo(text.encode(), nl=False)
    else:
        with new_file(out, force) as target:
            target.write(text)
        notes.append(f"wrote {len(made.rus):,} RUs to {out}")
    show_notes(notes)


def _plmn(text: str | None) -> dict[str, str] | None:
    if text is None:
        return None
    if match := re.fullmatch(r"(?P<mcc>[0-9]{3})[-/ ]?(?P<mnc>[0-9]{2,3})", text.strip()):
        return match.groupdict()
    raise InputError(f"{quoted(text)} is not an MCC and an MNC; write it as in 001-01", "--plmn")
