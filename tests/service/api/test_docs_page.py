"""Each form at /docs, sent as it comes, is the bare request."""

import json

import pytest

from tests.browser import browser_page
from tests.service.requests import ok

# Going to, and in a March whose days could be months: what a preset option would misread.
FILE = b"time,wave_to_direction,WDIR\n" + b"".join(
    b"03/%02d/2024 00:00,%d,200\n" % (day, 10 * day) for day in range(1, 15)
)


@pytest.fixture(scope="module")
def page(stack):
    with browser_page() as opened:
        # Drawing schemas is most of the page's work. These ones bear on no request.
        contract = ok(stack.http.get("/openapi.json"))
        for operations in contract["paths"].values():
            for operation in operations.values():
                operation["responses"] = {}
                for content in operation.get("requestBody", {}).get("content", {}).values():
                    if content.get("examples"):
                        content["schema"] = {"type": "object"}
        opened.route("**/openapi.json", lambda route: route.fulfill(json=contract))
        opened.goto(f"{stack.url}/docs")
        yield opened


def execute(page, operation, path_value, content=FILE):
    """Send a form with only its path and file filled in. Gives the answer."""
    form = page.locator(f".opblock[id$='-{operation}']")
    form.locator(".opblock-summary-control").dispatch_event("click")
    form.locator(".try-out__btn").dispatch_event("click")
    form.locator(".execute").wait_for()
    for field in (typed := form.locator("tr[data-param-in=path] input").all()):
        field.fill(path_value)
    for field in form.locator("input[type=file]").all():
        field.set_input_files({"name": "buoy.csv", "mimeType": "text/csv", "buffer": content})
    # The page takes a value in only after a pause in the typing.
    page.wait_for_timeout(400 if typed else 0)
    with page.expect_response("**/v1/**") as answer:
        form.locator(".execute").dispatch_event("click")
    form.locator(".opblock-summary-control").dispatch_event("click")
    return answer.value


def test_the_upload_forms_do_what_a_bare_upload_does(http, page):
    bare = ok(http.post("/v1/datasets/upload", files={"file": FILE}), 201)
    created = execute(page, "upload_dataset", "").json()
    assert created | {"id": bare["id"], "created_at": bare["created_at"]} == bare
    assert (created["phi_direction"], created["end"]) == ("to", "2024-03-14T00:00:00Z")
    appended = execute(page, "append_file", created["id"]).json()
    assert (appended["unchanged"], appended["revision"]) == (14, 1)

    run = b"issued,valid,wind_direction\n2024-03-13T00:00Z,2024-03-14T00:00Z,200\n"
    path = f"/v1/datasets/{bare['id']}/guidance/{bare['id']}"
    bare_source = ok(http.post(f"{path}/upload", files={"file": run}))["guidance"][bare["id"]]
    sent = execute(page, "upload_guidance", created["id"], run).json()
    assert sent["guidance"] == {created["id"]: bare_source}


def test_no_other_form_adds_anything_to_its_example(http, page):
    page.route("**/v1/**", lambda route: route.fulfill(json={}))
    for operations in ok(http.get("/openapi.json"))["paths"].values():
        for operation in operations.values():
            optional = [p for p in operation.get("parameters", ()) if p["in"] == "query"]
            body = operation.get("requestBody", {}).get("content", {}).get("application/json")
            if operation["operationId"] in ("dashboard", "append_file") or not (optional or body):
                continue
            sent = execute(page, operation["operationId"], "any").request
            defaults = {f"{p['name']}={p['schema'].get('default')}".lower() for p in optional}
            assert set(filter(None, sent.url.partition("?")[2].split("&"))) <= defaults, sent.url
            assert not sent.headers.keys() & {"prefer", "idempotency-key"}
            if body:
                example = next(iter(body["examples"].values()), {"value": {}})
                assert json.loads(sent.post_data) == example["value"]
