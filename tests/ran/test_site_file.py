import codecs
import json
import math
import re
from pathlib import Path

import pytest
import yaml

from cran_xapp.errors import InputError
from cran_xapp.ran.settings import Section
from cran_xapp.ran.site import Ru, Site
from cran_xapp.ran.site_file import load_site, reference_site

CAMPUS = """\
name: campus
extends: reference
area_m: [1000, 1000]
plmn: {mcc: "001", mnc: "01"}
rus:
  - {id: ru-0, x_m: 510, y_m: 890, nci: 1}
  - {id: ru-1, x_m: 190, y_m: 890, nci: 2, fronthaul_gbps: 10, always_on: true}
"""
OWN = """\
name: own
epoch_s: 900
radio: {tx_power_dbm: 24}
power: {idle_w: 60, full_load_w: 110, sleep_w: 15}
baseline: {split: 7.2, tdd_dl: 0.743}
rus:
  - {id: 007, lat: -37.8150, lon: 144.9520}
  - {id: b, lat: -37.8150, lon: 144.9543}
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "site.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_site(path)

    return load


def test_extending_the_reference_opens_every_knob(load):
    site = load(CAMPUS)
    assert site.limits == reference_site().limits
    assert site.per_ru("fronthaul_gbps").tolist() == [1, 10]
    assert site.always_on == {1}


def test_a_site_of_its_own_inherits_no_dangerous_guess(load):
    site = load(OWN)
    assert (site.limits.splits, site.limits.tdd_dl, site.limits.mec_fractions) == (("7.2",), (0.743,), (0.4,))
    assert (site.power.user_w, site.prices.du_usd_ru_h, site.prices.mec_usd_user_h) == (0, 0, 0)
    assert site.ru_ids == ("007", "b")
    assert math.dist(*site.positions_m) == pytest.approx(202, abs=1)


def test_a_site_of_its_own_has_only_the_terms_that_it_states(load):
    plain, stated = load(OWN), load(OWN + "sla: {p95_latency_ms: 30}\nlatency: {cloud_ms: 10}")
    assert (plain.sla.p95_latency_ms, plain.traffic.tasks_per_s, plain.fronthaul.limited) == (None, 0, False)
    assert plain.weights.shares() == (0, 0, 1, 0)
    assert (stated.sla.p95_latency_ms, stated.sla.served_fraction, stated.traffic.tasks_per_s) == (
        30,
        None,
        5,
    )


def test_a_carrier_is_never_assumed_without_a_word(load):
    (note,) = load(OWN).notes
    assert "assumed to be TDD with 3.5 GHz and 100 MHz" in note
    with pytest.raises(InputError, match="the site has no carrier"):
        load(OWN + "version: 2")


def test_a_file_of_format_1_opens_whole():
    path = Path(__file__).parents[1] / "data/format-1/site.yaml"
    stored, site = yaml.safe_load(path.read_text()), load_site(path)
    opened = json.loads(site.model_dump_json())
    del stored["limits"]["sleep_on_shared_masts"]
    stored["limits"]["tdd_dl"].sort()
    for stated, found in [
        *zip(stored.pop("rus"), opened["rus"], strict=True),
        *((stored[key], opened[key]) for key in stored),
    ]:
        assert stated.items() <= found.items() if isinstance(stated, dict) else stated == found
    (note,) = site.notes
    assert "sleep_on_shared_masts no longer has any effect" in note
    assert "give each RU its carrier and azimuth_deg" in note


def test_a_knob_is_opened_by_listing_its_values(load):
    assert load(OWN + "limits: {tdd_dl: [0.743, 0.643]}").limits.tdd_dl == (0.643, 0.743)


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + CAMPUS.replace("\n", "\r\n").encode(),
        CAMPUS.encode("utf-16"),
        CAMPUS.replace('"', ""),
        CAMPUS + "limits:\n  # max_asleep: 1\n",
        CAMPUS.replace("nci: 1}", "nci: 1, tac:, eci:}"),
        CAMPUS.replace("x_m: 510, y_m: 890", "x_m: &a 510, y_m: &a 890").replace(
            "190, y_m: 890", "190, y_m: *a"
        ),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(load, saved):
    assert load(saved) == load(CAMPUS)


def test_json_is_a_site_file_too(load):
    assert load(json.dumps(load(OWN).model_dump(), indent="\t")) == load(OWN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CAMPUS + "sla: {p95_latency: 30}", "sla.p95_latency: unknown field; did you mean p95_latency_ms?"),
        (CAMPUS.replace("x_m: 510", "x_m: true"), "rus[0].x_m: should be a valid number"),
        (CAMPUS.replace("x_m: 510", "x_m: 1510"), "ru-0 lies outside area_m"),
        (CAMPUS.replace("x_m: 510", "lat: 51"), "rus[0]: give either x_m and y_m, or lat and lon"),
        (CAMPUS.replace("ru-1", "ru-0"), "the id ru-0 is used twice"),
        (CAMPUS + "name: again", "line 8: not valid YAML: found duplicate key"),
        (CAMPUS + "sla: {served_fraction: 99}", "divide a percentage by 100"),
        (CAMPUS + "version: 3", "this release reads formats 1 and 2"),
        (CAMPUS + "power: {sleep_w: 900}", "sleep_w <= idle_w <= full_load_w"),
        (OWN.replace("radio: {tx_power_dbm: 24}\n", ""), "state radio.tx_power_dbm"),
        (OWN.replace("epoch_s: 900\n", ""), "epoch_s: missing"),
        ("rus: [", "not valid YAML"),
        ("", "expected settings"),
        ("name: caf\xe9".encode("cp1252"), "save the file as UTF-8"),
        pytest.param("#" * 16_000_001, "larger than the limit", id="huge"),
        pytest.param("rus: " + "[" * 100_000, "nest", id="deep"),
    ],
)
def test_a_broken_file_gets_one_line_that_names_the_cause(load, content, message):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        load(content)
    assert "\n" not in str(caught.value)


def test_the_manual_names_every_setting():
    manual = (Path(__file__).parents[2] / "docs/site-file.md").read_text()
    sections = [each.annotation for each in Site.model_fields.values()]
    models = [Site, Ru, *(each for each in sections if isinstance(each, type) and issubclass(each, Section))]
    names = [name for model in models for name, field in model.model_fields.items() if not field.exclude]
    assert [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("text", ["name:\N{NO-BREAK SPACE}a\nextends: reference", "radio:\n\tbler: 0"])
def test_an_invisible_blank_is_named(tmp_path, text):
    (tmp_path / "site.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match="try plain spaces"):
        load_site(tmp_path / "site.yaml")
