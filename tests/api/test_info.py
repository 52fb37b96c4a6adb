def test_policies_names_the_built_in_ones(xapp):
    listing = xapp.client.get("/policies").json()
    assert listing["default"] == "pchac"
    built_in = [each["name"] for each in listing["policies"] if each["kind"] == "built-in"]
    assert built_in == ["pchac", "baseline", "threshold"]


def test_sites_gives_the_order_of_the_rus(xapp):
    (site,) = xapp.client.get("/sites").json()["sites"]
    assert (site["name"], site["epoch_s"]) == ("reference", 10)
    assert site["rus"] == [f"ru-{ru}" for ru in range(10)]
    assert site["baseline"] == xapp.decide(policy="baseline")["config"]


def test_health(xapp):
    assert xapp.client.get("/ric/v1/health/alive").json() == {"status": "alive"}
    assert xapp.client.get("/ric/v1/health/ready").json() == {"status": "ready"}
