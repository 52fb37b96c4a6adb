import ssl

import pytest

from a1_policies import ENERGY, keep
from cran_xapp.api.access import Access
from cran_xapp.api.options import Options
from cran_xapp.api.problems import RefusalError
from cran_xapp.api.server import serve
from cran_xapp.errors import InputError
from servers import SNAPSHOT, self_signed

TOKEN = "s3cret-token"


@pytest.fixture(scope="module")
def locked(start_module_xapp):
    return start_module_xapp("--access-log", "--log-level", "debug", env={"CRAN_XAPP_TOKEN": TOKEN})


def test_all_calls_but_the_health_routes_need_the_token(locked, xapp):
    calls = [(m, path) for path, ms in xapp.client.get("/openapi.json").json()["paths"].items() for m in ms]
    for method, path in [*calls, ("get", "/nowhere")]:
        status = locked.client.request(method, path, json=SNAPSHOT).status_code
        assert status == (200 if "/health/" in path else 401), path


@pytest.mark.parametrize(
    ("header", "status"),
    [(f"Bearer {TOKEN}", 200), (f"bearer {TOKEN}", 200), (f"Bearer {TOKEN}x", 401), (TOKEN, 401), ("", 401)],
)
def test_only_the_token_itself_opens(locked, header, status):
    reply = locked.client.post("/decide", json=SNAPSHOT, headers={"authorization": header})
    assert reply.status_code == status
    assert reply.headers.get("www-authenticate") == (None if status == 200 else "Bearer")


def test_the_token_reaches_no_log_or_metric(locked):
    headers = {"authorization": f"Bearer {TOKEN}"}
    locked.client.get(f"/{TOKEN}?token={TOKEN}", headers=headers)
    assert locked.events("request")[-1]["status"] == 404
    assert TOKEN not in locked.log_path.read_text() + locked.client.get("/metrics", headers=headers).text


def test_another_address_needs_a_token_or_the_flag():
    with pytest.raises(InputError, match="--allow-anonymous"):
        serve(Options(sites=[], host="0.0.0.0", port=0))


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://evil.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"host": "evil.example:8080", "origin": "http://evil.example:8080"},
        {"host": "evil.example"},
        {"host": "127.0.0.1.evil.example"},
    ],
)
def test_a_foreign_page_can_neither_write_nor_ask(xapp, headers):
    assert xapp.client.put(f"{ENERGY}/evil", json=keep([1]), headers=headers).status_code == 403
    assert xapp.client.post("/decide", json=SNAPSHOT, headers=headers).status_code == 403
    assert "access-control-allow-origin" not in xapp.client.options(f"{ENERGY}/evil", headers=headers).headers
    assert xapp.client.get(ENERGY).json() == []


def test_the_services_own_page_and_local_names_pass(xapp):
    for headers in (
        {"origin": xapp.url},
        {"host": "LOCALHOST:1"},
        {"host": "[::1]:1"},
        {"host": "xapp:8080"},
    ):
        assert xapp.client.post("/decide", json=SNAPSHOT, headers=headers).status_code == 200


def test_an_anonymous_service_takes_any_name_but_not_from_a_page():
    access = Access(Options(sites=[], host="0.0.0.0", loopback=False, allowed_hosts=("RAN.example:443",)))
    access.check({b"host": b"xapp.ricxapp.svc"})
    access.check({b"host": b"ran.example", b"origin": b"https://ran.example"})
    with pytest.raises(RefusalError, match="--allowed-host"):
        access.check({b"host": b"evil.example", b"origin": b"http://evil.example"})


def test_tls(start_xapp, tmp_path):
    cert, key = self_signed(tmp_path)
    xapp = start_xapp("--tls-cert", cert, "--tls-key", key, verify=ssl.create_default_context(cafile=cert))
    assert xapp.url.startswith("https://")
    assert xapp.decide()["site"] == "reference"
    assert xapp.stop() == 0
