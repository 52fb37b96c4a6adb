"""The interactive docs in headless Chromium, with a token and behind a proxy's path prefix."""

import json

from playwright.sync_api import expect

from a1_policies import ENERGY
from servers import free_port, start_nginx


def execute(page, operation_id, status):
    """Sends a call as the page has filled it in."""
    call = page.locator(f".opblock[id$='-{operation_id}']")
    call.locator(".opblock-summary-control").click()
    expect(call.locator(".responses-table").first).not_to_contain_text('"string"')
    call.get_by_role("button", name="Try it out").click()
    call.get_by_role("button", name="Execute").click()
    expect(call.locator(".live-responses-table .response .response-col_status")).to_contain_text(str(status))
    return json.loads(call.locator(".live-responses-table .highlight-code code").text_content())


def test_the_page_opens_takes_the_token_and_sends_its_examples(browser, start_xapp, launch, tmp_path):
    xapp, port = start_xapp(env={"CRAN_XAPP_TOKEN": "s3cret"}), free_port()
    proxy = f"server {{ listen 127.0.0.1:{port}; location /ran/ {{ proxy_pass {xapp.url}/; }} }}"
    start_nginx(launch, tmp_path, proxy, port)
    page, requested = browser.new_page(), []
    page.on("response", lambda response: requested.append((response.url, response.ok)))
    page.goto(f"http://127.0.0.1:{port}/ran/docs")
    page.locator("button.authorize").click()
    page.locator(".auth-container input").fill("s3cret")
    page.locator(".auth-btn-wrapper button.authorize").click()
    page.locator(".auth-btn-wrapper button.btn-done").click()
    assert execute(page, "decide", 200)["site"] == "reference"
    policy = execute(page, "put_policy", 201)
    assert execute(page, "read_policy_status", 200) == {"enforceStatus": "ENFORCED"}
    page.close()
    assert xapp.client.get(f"{ENERGY}/concert", headers={"authorization": "Bearer s3cret"}).json() == policy
    assert [url for url, ok in requested if not (ok and f":{port}/ran/" in url)] == []
