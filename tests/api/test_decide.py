import json
import re

import pytest

from servers import SNAPSHOT, error_line, run_xapp

BODY = json.dumps(SNAPSHOT).encode()
BAD = [
    ({"ru_load": [0.1] * 9}, 422, "ru_load", "has 9 values, but site reference has 10 RUs"),
    ({"ru_load": [21] * 10}, 422, "ru_load[0]", "divide a percentage by 100"),
    ({"ru_load": [float("nan")] * 10}, 422, "ru_load[0]", "not a finite number"),
    ({"ru_load": [-0.1] * 10}, 422, "ru_load[0]", "greater than or equal to 0"),
    ({"ru_load": {"ru-77": 0.1}}, 422, "ru_load", "did you mean ru-7"),
    ({"connected": True}, 422, "connected", "valid number"),
    ({"conected": 1}, 422, "conected", "did you mean connected"),
    ({"now": "noon"}, 422, "now", "datetime"),
    ({"policy": "pchak"}, 404, "policy", "did you mean pchac"),
    ({"site": "mars"}, 404, "site", "use one of reference"),
]


def test_the_reply_has_the_servers_time(xapp):
    reply = xapp.client.post("/decide", json=SNAPSHOT)
    assert re.fullmatch(r"decide;dur=\d+\.\d{3}", reply.headers["server-timing"])
    assert reply.json()["policy"] == "pchac"
    assert reply.json()["valid_for_s"] == 30


@pytest.mark.parametrize(
    ("content", "headers"),
    [
        (BODY, {}),
        (BODY, {"content-type": "application/x-www-form-urlencoded"}),
        (b"\xef\xbb\xbf" + json.dumps(SNAPSHOT, indent=1).replace("\n", "\r\n").encode(), {}),
        ([BODY[:20], BODY[20:]], {}),
        (BODY + b" " * 20_000, {}),
        (BODY, {"connection": "Upgrade", "upgrade": "h2c"}),
        (BODY, {"expect": "100-continue"}),
    ],
    ids=["no type", "curl -d", "Windows", "chunked", "off the loop", "offers HTTP/2", "expect"],
)
def test_every_way_in_gives_the_same_reply(xapp, content, headers):
    reply = xapp.client.post("/decide", content=content, headers=headers)
    assert reply.json() == xapp.decide()
    assert reply.headers["content-type"] == "application/json"
    assert reply.headers["server-timing"].startswith("decide;dur=")


def test_split_may_be_a_number(xapp):
    assert xapp.decide(current={"split": 7.2}) == xapp.decide(current={"split": "7.2"})


@pytest.mark.parametrize(("change", "status", "field", "mend"), BAD)
def test_bad_input_names_the_field_and_the_mend(xapp, change, status, field, mend):
    reply = xapp.client.post("/decide", content=json.dumps(SNAPSHOT | change))
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    assert (reply.json()["status"], reply.json()["field"]) == (status, field)
    assert mend in reply.json()["detail"]


@pytest.mark.parametrize("path", ["/decide", "/decide/batch"])
@pytest.mark.parametrize("body", [b"", b"{", b"\xff\xfe{\0", b"[" * 100_000, b'{"\\ud800": 1}'], ids=len)
def test_what_is_not_json_is_refused(xapp, path, body):
    reply = xapp.client.post(path, content=body)
    assert reply.status_code == 422
    assert "not valid JSON" in reply.json()["detail"]


def test_wrong_routes_and_methods_are_problems(xapp):
    assert xapp.client.get("/nowhere").json()["status"] == 404
    assert xapp.client.get("/decide").json()["detail"] == "this route takes POST, not GET"
    assert xapp.client.post("/A1-P/v2/policytypes/a/policies/b").headers["allow"] == "PUT, GET, DELETE"


def test_a_batch_gives_each_item_what_it_would_get_alone(xapp):
    good = [SNAPSHOT | {"policy": policy} for policy in ("threshold", "pchac", "baseline", "pchac")]
    items = [
        *good[:2],
        *(SNAPSHOT | change for change, *_ in BAD),
        7,
        *good[2:],
        SNAPSHOT | {"explain": True},
    ]
    results = xapp.client.post("/decide/batch", content=json.dumps({"requests": items})).json()["results"]
    alone = [xapp.client.post("/decide", content=json.dumps(item)) for item in items]
    assert results == [each.json() if each.is_success else {"error": each.json()} for each in alone]
    assert sum("error" in result for result in results) == len(BAD) + 1


def test_a_long_batch_gives_what_a_short_one_gives(xapp):
    items = [SNAPSHOT, *(SNAPSHOT | change for change, *_ in BAD), 7, SNAPSHOT | {"state": 'é"]},'}]
    short = b"\xef\xbb\xbf" + json.dumps({"requests": items}, indent=1, ensure_ascii=False).encode()
    replies = [xapp.client.post("/decide/batch", content=short + b" " * pad) for pad in (0, 1 << 20)]
    assert len(replies[0].json()["results"]) == len(items)
    assert replies[1].json() == replies[0].json()


def test_an_oversized_item_spoils_no_other(xapp):
    items = [{"ru_load": [0] * 600_000, "connected": 1}, SNAPSHOT]
    first, second = xapp.client.post("/decide/batch", json={"requests": items}).json()["results"]
    assert "over the limit" in first["error"]["detail"]
    assert second == xapp.decide()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"requests": [{},]}', "valid JSON (JSON is malformed"),
        (b'{"requests": [\xff]}', "valid JSON (JSON is malformed"),
        (b'{"requests": [{}], "more": 1}', "unknown field `more`"),
        (b"[]", "no other field"),
        (b'{"requests": [' + b"{}," * 4096 + b"{}]}", "length <= 4096"),
        (b'{"requests": [' + b"[" * 100_000, "not a batch in valid JSON"),
    ],
    ids=["comma", "encoding", "extra field", "bare list", "too many", "too deep"],
)
def test_a_long_broken_batch_is_refused(xapp, body, cause):
    reply = xapp.client.post("/decide/batch", content=body + b" " * (1 << 20))
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)


def test_a_batch_spans_sites(start_xapp, tmp_path):
    (tmp_path / "a.yaml").write_text("name: a\nextends: reference")
    (tmp_path / "b.yaml").write_text("name: b\nextends: reference\nrus: [{id: lone, x_m: 5, y_m: 5}]")
    xapp = start_xapp("--site", tmp_path / "a.yaml", "--site", tmp_path / "b.yaml")
    items = [{"site": "b", "ru_load": [0.1], "connected": 9}, SNAPSHOT | {"site": "a"}, SNAPSHOT]
    first, second, third = xapp.client.post("/decide/batch", json={"requests": items}).json()["results"]
    assert (first["site"], first["config"]["asleep"]) == ("b", [])
    assert second == xapp.decide(site="a")
    assert third["error"]["detail"] == "site: missing; name one of a, b"


def test_the_command_decides_as_the_service_does(xapp, tmp_path):
    (tmp_path / "request.json").write_bytes(b"\xef\xbb\xbf" + BODY + b"\r\n")
    assert json.loads(run_xapp("decide", tmp_path / "request.json").stdout) == xapp.decide()
    unguarded = json.dumps(SNAPSHOT | {"policy": "threshold"}).encode()
    assert json.loads(run_xapp("decide", "-", "--no-guard", stdin=unguarded).stdout)["predicted"] is None


def test_the_command_fails_in_one_line(tmp_path):
    assert "No such file" in error_line(run_xapp("decide", tmp_path / "absent.json"))
    assert error_line(run_xapp("decide", stdin=b'{"ru_load": []}')) == "error: connected: missing; add it"
    assert "over the limit" in error_line(run_xapp("decide", stdin=b" " * 2_000_000))
