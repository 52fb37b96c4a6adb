import pytest

from cran_xapp.errors import InputError
from cran_xapp.field.peer import RefusedError
from cran_xapp.field.xapp_client import XappClient, checked_url
from servers import self_signed


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("localhost:8080", "http://localhost:8080"),
        (" http://[::1]:8080/ ", "http://[::1]:8080"),
        ("https://my_xapp.ric.example/near-rt/decide", "https://my_xapp.ric.example/near-rt"),
    ],
)
def test_an_address_as_people_type_it(typed, meant):
    assert str(checked_url(typed)).rstrip("/") == meant


@pytest.mark.parametrize("typed", ["", "http://[bad", "a..b", "a b", "host:99999", "http://me:secret@host"])
def test_a_broken_address_is_refused_with_no_secret_shown(typed):
    with pytest.raises(InputError, match="--url") as refusal:
        checked_url(typed)
    assert "secret" not in str(refusal.value)


def test_an_unusable_proxy_is_named(monkeypatch):
    monkeypatch.setenv("all_proxy", "ftp://127.0.0.1")
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(InputError, match="ALL_PROXY"):
        XappClient("xapp.example")


def test_a_private_certificate_needs_its_file(start_xapp, tmp_path):
    cert, key = self_signed(tmp_path)
    url = start_xapp("--tls-cert", cert, "--tls-key", key, verify=False).url
    with XappClient(url, timeout_s=30) as client, pytest.raises(RefusedError, match="--ca-file"):
        client.get("/policies")
    with XappClient(url, ca_file=cert, timeout_s=30) as client:
        assert client.get("/policies")["default"] == "pchac"
