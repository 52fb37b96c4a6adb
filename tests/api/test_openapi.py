import json
import re
import subprocess
import sys
from pathlib import Path

from jsonschema import Draft202012Validator

from cran_xapp.control.reasons import ASSUMPTIONS, INTERVENTIONS

COMMITTED = Path(__file__).parents[2] / "openapi/openapi.json"


def test_the_committed_file_is_the_apps(xapp):
    served = xapp.client.get("/openapi.json").json()
    assert served == json.loads(COMMITTED.read_text()), "run `python openapi/generate.py`"


def test_every_example_works(xapp):
    paths = xapp.client.get("/openapi.json").json()["paths"]
    posts = {path: calls["post"] for path, calls in paths.items() if "post" in calls}
    assert {"/decide", "/decide/batch"} <= set(posts)
    for path, call in posts.items():
        for example in call["requestBody"]["content"]["application/json"]["examples"].values():
            reply = xapp.client.post(path, json=example["value"])
            assert reply.status_code == 200, reply.text
            assert '"error"' not in reply.text


def test_every_reply_has_an_example_that_fits_its_schema():
    document = json.loads(COMMITTED.read_text())
    for call in (call for calls in document["paths"].values() for call in calls.values()):
        for response in call["responses"].values():
            for body in response.get("content", {}).values():
                schema = body["schema"] | {"components": document["components"]}
                fits = "example" in body and Draft202012Validator(schema).is_valid(body["example"])
                assert fits, f"{call['operationId']}: run openapi/record_replies.py"


def test_schemathesis_finds_nothing(start_xapp, tmp_path):
    xapp = start_xapp()
    command = [sys.executable, "-m", "schemathesis.cli", "run", COMMITTED, "--url", xapp.url, "--seed", "1"]
    # The schema cannot know how many RUs a site has, so some requests that it allows are rightly refused.
    checks = ["--checks", "all", "--exclude-checks", "positive_data_acceptance"]
    effort = ["--max-examples", "25", "--generation-database", "none", "--suppress-health-check", "all"]
    result = subprocess.run([*command, *checks, *effort], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-5000:] + result.stderr
    assert re.search(r"Selected: (\d+)/\1\s+Tested: \1", result.stdout)
    assert '"level": "error"' not in xapp.log_path.read_text()


def test_the_manual_has_every_reason_code():
    manual = (COMMITTED.parents[1] / "docs/api.md").read_text("utf-8")
    assert [code for code in ASSUMPTIONS | INTERVENTIONS if f"`{code}`" not in manual] == []
