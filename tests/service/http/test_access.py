import re

import pytest

from tests.browser import browser_page
from tests.service.requests import ok, pairs, problem
from tests.service.stack import eventually, free_port, run, serving
from toruscast_service.api.app import create_routes

READ, WRITE, WRONG = "read-key-0123456789", "write-key-0123456789", "wrong-key-0123456789"
DESK = "https://desk.example"
OPEN = {"/health/live", "/health/ready"}
ROUTES = sorted(
    {
        (method, re.sub(r"{\w+}", "x", route.path))
        for route in create_routes().routes
        for method in getattr(route, "methods", None) or ["GET"]
    }
    | {("GET", "/static-offline-docs/swagger-ui.css"), ("GET", "/no-such-route")}
)


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locked")
    (folder / "keys").write_text("# none yet\n")
    keys = {
        "read_keys": READ,
        "write_keys": f"another-{WRITE}, {WRITE}",
        "keys_file": folder / "keys",
    }
    with serving(
        folder,
        workers=1,
        log_level="DEBUG",
        allowed_hosts="buoys.example",
        cors_origins=DESK,
        **keys,
    ) as stack:
        yield stack


def test_the_walk_includes_the_pages():
    assert {("GET", "/"), ("GET", "/docs"), ("GET", "/openapi.json"), ("GET", "/metrics")} < set(
        ROUTES
    )


@pytest.mark.parametrize(("method", "path"), ROUTES)
def test_each_route_admits_exactly_the_keys_that_it_should(locked, method, path):
    def refusal(headers):
        status = locked.http.request(method, path, headers=headers).status_code
        assert status < 500
        return status if status in (401, 403) else None

    stranger = None if path in OPEN else 401
    reads = method in ("GET", "HEAD") or path.endswith(("/predict", "/forecast"))
    assert [refusal(headers) for headers in ({}, bearer(WRONG), bearer(READ), bearer(WRITE))] == [
        stranger,
        stranger,
        None if reads else 403,
        None,
    ]


def test_a_key_in_the_url_opens_nothing_and_no_key_is_logged_or_stored(locked):
    assert "Bearer" in problem(locked.http.get(f"/v1/jobs?key={WRITE}&api_key={WRITE}"), 401)
    headers = bearer(WRITE) | {"Idempotency-Key": "logged", "X-Request-ID": "last-request"}
    ok(locked.http.post("/v1/fits", json={"pairs": pairs()}, headers=headers), 202)
    eventually(lambda: "last-request" in locked.log())
    stored = b"".join(path.read_bytes() for path in locked.folder.glob("data/redis/**/*.aof"))
    assert b"toruscast:idempotency" in stored
    assert [
        key for key in (READ, WRITE, WRONG) if key in locked.log() or key.encode() in stored
    ] == []


def test_each_caller_has_idempotency_keys_of_their_own(locked):
    def create(key):
        headers = bearer(key) | {"Idempotency-Key": "shared"}
        return ok(locked.http.post("/v1/datasets", json={"pairs": pairs()}, headers=headers), 201)

    assert create(WRITE)["id"] != create(f"another-{WRITE}")["id"]


def test_keys_in_the_file_rotate_while_the_service_runs(locked):
    old, new, keys = "old-key-0123456789", "new-key-0123456789", locked.folder / "keys"

    def admitted():
        statuses = {key: locked.http.get("/v1/jobs", headers=bearer(key)) for key in (old, new)}
        return [key for key, response in statuses.items() if response.status_code == 200]

    for listed in ([old], [old, new], [new]):
        keys.write_text("".join(f"write {key}\n" for key in listed))
        eventually(lambda expected=listed: admitted() == expected)
    keys.write_text(f"{old}\n")
    eventually(lambda: admitted() == [new] and "line 1" in locked.log())
    keys.write_text("")
    eventually(lambda: admitted() == [])


def test_a_browser_signs_in_with_the_key_and_reads_the_docs_offline(locked):
    with browser_page(http_credentials={"username": "any", "password": READ}) as page:
        page.goto(f"{locked.url}/docs")
        page.get_by_text("Start Fit").wait_for()
        page.goto(locked.url)
        assert "No stations yet" in page.inner_text("body")


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"Host": "rebound.example"}, "Host"),
        ({"Host": "localhost.rebound.example:8000"}, "Host"),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, "Host"),
        ({"Origin": "https://elsewhere.example"}, "Origin"),
        ({"Origin": "http://127.0.0.1:1"}, "Origin"),
        ({"Origin": "null"}, "Origin"),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, "Origin"),
    ],
)
def test_a_foreign_page_is_refused(http, headers, cause):
    assert cause in problem(http.get("/v1/datasets", headers=headers), 403)
    assert cause in problem(
        http.post("/v1/datasets", json={"pairs": pairs()}, headers=headers), 403
    )


def test_pages_of_a_named_origin_may_call_with_a_key_and_others_may_not(locked, http):
    asking = {"Access-Control-Request-Method": "PATCH"}
    asking |= {"Access-Control-Request-Headers": "authorization,content-type,idempotency-key"}
    page, allowed = {"Origin": DESK, "Sec-Fetch-Site": "cross-site"}, "Access-Control-Allow-Origin"
    answers = [
        locked.http.options("/v1/datasets/x", headers=page | asking),
        locked.http.get("/v1/datasets", headers=page | bearer(READ)),
        locked.http.get("/v1/datasets", headers=page),
    ]
    assert [(each.status_code, each.headers[allowed]) for each in answers] == [
        (200, DESK),
        (200, DESK),
        (401, DESK),
    ]
    assert "Access-Control-Allow-Credentials" not in answers[1].headers
    other = page | {"Origin": f"{DESK}.evil.example"}
    for refused in (
        locked.http.options("/v1/datasets", headers=other | asking),
        locked.http.get("/v1/datasets", headers=other | bearer(READ)),
        http.get("/v1/datasets", headers=page),
    ):
        assert refused.is_client_error
        assert allowed not in refused.headers


def test_our_own_pages_names_and_followed_links_are_admitted(locked):
    for headers in (
        {"Origin": locked.url},
        {"Host": "localhost:8000"},
        {"Host": "[::1]:8000"},
        {"Host": "buoys.example", "Origin": "https://buoys.example"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ):
        ok(locked.http.get("/v1/jobs", headers=headers | bearer(READ)))


@pytest.mark.parametrize("command", ["serve", "api"])
def test_listening_beyond_loopback_needs_a_key(tmp_path, command):
    folder = ["--data-dir", tmp_path] if command == "serve" else []
    refused = run(command, "--host", "0.0.0.0", "--port", free_port(), *folder)
    assert refused.returncode != 0
    assert "TORUSCAST_WRITE_KEYS" in refused.stderr


def test_a_short_key_is_refused_without_being_shown():
    refused = run("api", write_keys="hunter2")
    assert "16 characters" in refused.stderr
    assert "hunter2" not in refused.stderr
