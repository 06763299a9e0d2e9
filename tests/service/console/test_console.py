"""The console in Chromium. The tests share one service, in which the first finds no station."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.browser import broken_images, chromium, page_in, scrolls_sideways
from tests.service.forecasters.station import FEED, HELD_BACK, NOW, Station
from tests.service.requests import alone, ok, rows, series
from tests.service.stack import PATIENCE_SECONDS, eventually, serving

READ, WRITE = "read-key-0123456789", "write-key-0123456789"
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
MARKUP = "<img src=x onerror=alert(1)>"
at_both_widths = pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    keys = {"read_keys": READ, "write_keys": WRITE}
    with serving(tmp_path_factory.mktemp("console"), workers=1, **keys) as started:
        started.http.headers["Authorization"] = f"Bearer {WRITE}"
        yield started


@pytest.fixture(scope="module")
def visit(stack):
    with chromium() as browser:

        def open_page(key=WRITE, viewport=DESKTOP, **options):
            credentials = key and {"username": "any", "password": key}
            return page_in(
                browser,
                base_url=stack.url,
                http_credentials=credentials,
                viewport=viewport,
                **options,
            )

        yield open_page


@pytest.fixture(scope="module")
def buoy(stack):
    """Its newest observation is of this hour, and 60 forecasts have been recorded."""
    labels = {"phi": MARKUP, "theta": "wind"}
    station = Station(stack.http, rows(FEED, slice(-HELD_BACK)) | {"labels": labels})
    for _ in range(HELD_BACK):
        station.push()
    return station


def ended(hours_ago):
    return series(8, end=NOW - timedelta(hours=hours_ago))


def press(page, name):
    page.get_by_role("button", name=name).click()


def choose_file(page, text, label="Files of observations"):
    file = {"name": "pier.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label(label).set_input_files(file)


def test_an_empty_service_offers_an_example_that_ends_in_a_forecast(visit, http):
    with visit() as page:
        page.goto("/")
        page.get_by_role("link", name="Try a generated example").click()
        expect(page.get_by_role("heading", name="What was read")).to_have_count(2)
        assert ok(http.get("/v1/datasets"))["items"] == []
        page.get_by_label("Forecast ahead for").select_option("12")
        press(page, "Add the station")
        expect(page.get_by_role("heading", level=1)).to_have_text("generated-example Live")
        expect(page.locator("#_notes")).to_contain_text("the generated run")
        expect(page.locator("#_skill")).to_contain_text("Against raw generated")
        page.on("dialog", lambda question: question.accept())
        press(page, "Remove this station")
        expect(page.get_by_text("No stations yet")).to_be_visible()


@at_both_widths
def test_what_a_file_leaves_open_is_asked_before_anything_is_stored(visit, http, buoy, viewport):
    feed, name = series(6, end=NOW - timedelta(days=1)), f"pier-{viewport['width']}"
    lines = [
        f"{time[:16]},{place},{999 if towards is None else towards}"
        for place in ("North", MARKUP)
        for time, towards in zip(feed["time"], feed["theta"], strict=True)
    ]
    stored = ok(http.get("/v1/datasets"))["items"]
    with visit(viewport=viewport, refusals=True) as page:
        page.goto("/add")
        choose_file(page, "\n".join(["time,station,wind_direction", *lines]))
        page.locator("#_observations [name=station]").select_option(MARKUP)
        expect(page.locator("#_observations")).to_contain_text("wind_direction")
        page.get_by_label("Station's name").fill(buoy.name)
        page.get_by_label("Forecast ahead for").select_option("12")
        press(page, "Add the station")
        expect(page.get_by_label("The wind direction says")).to_be_focused()
        page.get_by_label("The wind direction says").select_option("to")
        page.get_by_label("Time zone").fill("+02:00")
        press(page, "Add the station")
        expect(page.locator("#_refusal")).to_contain_text("already a station")
        expect(page.locator("#_observations")).to_contain_text("going to")
        assert ok(http.get("/v1/datasets"))["items"] == stored
        assert not scrolls_sideways(page)
        page.get_by_label("Station's name").fill(name)
        press(page, "Add the station")
        page.wait_for_url(f"/stations/{name}")

    dataset = ok(http.get(f"/v1/forecasters/{name}"))["dataset"]
    observed = ok(http.get(f"/v1/datasets/{dataset}/observations"))
    last, written = (datetime.fromisoformat(each["time"][-1]) for each in (observed, feed))
    assert last == written - timedelta(hours=2)
    assert observed["theta"][-1] == pytest.approx((feed["theta"][-1] + 180) % 360)
    http.delete(f"/v1/forecasters/{name}")


@pytest.fixture(scope="module")
def troubled(stack):
    """Stations by the condition that each is in."""
    http, fresh = stack.http, ended(0)
    stuck = fresh | {"theta": [90] * 60 + fresh["theta"][60:]}
    one_silent = fresh | {"phi": fresh["phi"][:-5] + [None] * 5}
    return {
        "Stale": Station(http, alone(ended(4), "theta"), leads=["PT12H"]),
        "Sensor silent": Station(http, one_silent, leads=["PT12H"]),
        "Silent": Station(http, ended(31), max_age="PT6H"),
        "Out of date": Station(http, ended(20)),
        "First fit failed": Station(http, stuck),
    }


@at_both_widths
def test_the_fleet_puts_trouble_first_and_says_why(visit, buoy, troubled, viewport):
    with visit(READ, viewport) as page:
        page.goto("/")
        order = page.locator(".fleet h2 a").all_inner_texts()
        assert set(order[:5]) == {each.name for each in troubled.values()}
        expect(page.get_by_role("heading", level=1)).to_contain_text("5 need attention")
        for condition, station in troubled.items():
            badges = page.locator(f"#{station.name} .badge").all_inner_texts()
            assert (badges[0], "Live" in badges) == (condition, False)
        assert re.search("3[12] hours", page.inner_text(f"#{troubled['Silent'].name}"))
        assert "stuck" in page.inner_text(f"#{troubled['First fit failed'].name}")
        assert "No current forecast" in page.inner_text(f"#{troubled['Out of date'].name}")

        row = page.locator(f"#{buoy.name}")
        assert MARKUP in row.inner_text()
        wind = row.get_by_role("row").filter(has_text="Wind")
        assert f" {round(FEED['theta'][-1]) % 360:03}°" in wind.inner_text()
        assert f" {round(buoy.get('/forecast')['theta'][1]) % 360:03}°" in wind.inner_text()
        assert not scrolls_sideways(page)

        page.get_by_role("searchbox").press_sequentially("out of")
        expect(page.locator(".fleet h2 a")).to_have_text([troubled["Out of date"].name])
        expect(page.get_by_role("searchbox")).to_be_focused()

        page.goto("/?limit=4")
        page.get_by_role("link", name="Next").click()
        expect(page.locator(".fleet h2 a")).to_have_text(order[4:8])
        page.goto(f"/?limit=1#{buoy.name}")
        page.wait_for_url(f"/stations/{buoy.name}")


def test_a_station_that_loses_to_persistence_is_flagged(visit, http):
    """It learns that the wind veers by 15° an hour, and then the wind all but stops turning."""
    time = FEED["time"][-240:]
    theta = [(15 * min(hour, 200) + hour % 3) % 360 for hour in range(240)]
    feed = {"units": "degrees", "time": time, "theta": theta}
    station = Station(http, rows(feed, slice(200)), leads=["PT1H"])
    for row in range(200, 240):
        station.append(rows(feed, slice(row, row + 1)))
    assert station.get("/verification")["leads"][0]["scores"]["theta"]["skill"] < -1
    with visit() as page:
        page.goto("/?show=attention")
        expect(page.locator(f"#{station.name}")).to_contain_text("worse than persistence")
        expect(page.locator(f"#{station.name}")).to_contain_text("over 39 forecasts")
    http.delete(station.path)


@at_both_widths
def test_a_station_shows_what_the_api_answers(visit, http, buoy, viewport):
    event = '[{"theta": [200, 300]}]'
    chance = buoy.get("/forecast", events=event)["events"][0][-1]
    score = buoy.get("/verification")["leads"][1]["scores"]["theta"]
    with visit(READ, viewport) as page:
        page.goto(f"/stations/{buoy.name}")
        eventually(lambda: page.locator("picture img").count() and broken_images(page) == [])
        page.get_by_role("combobox", name="Direction").select_option(label="Wind")
        page.get_by_label("From (°)").fill("200")
        page.get_by_label("Clockwise to").fill("300")
        page.keyboard.press("Enter")
        expect(page.locator(".chances li").last).to_contain_text(
            f"{min(max(chance, 0.01), 0.99):.0%}"
        )

        record = page.get_by_role("table", name="Wind").first.get_by_role("row").last
        lead, scored, error, *_ = record.locator("th, td").all_inner_texts()
        assert (lead, scored, error) == ("6 h", str(score["verified"]), f"{score['mae']:.1f}°")
        assert not re.search("theta|phi|survivor", page.inner_text("main"))
        assert not scrolls_sideways(page)
        for link in page.locator("#_downloads a").all():
            assert (
                "attachment" in http.get(link.get_attribute("href")).headers["content-disposition"]
            )


def test_a_forecast_whose_times_have_passed_is_marked_so(visit, troubled):
    with visit(READ) as page:
        page.goto(f"/stations/{troubled['Out of date'].name}")
        assert "whose times have passed" in page.inner_text("#_ahead")
        assert "The hours ahead" not in page.inner_text("main")


def test_every_page_warns_when_memory_runs_short(stack, buoy):
    with stack.redis() as redis:
        limit = redis.config_get("maxmemory")["maxmemory"]
        redis.config_set("maxmemory", int(redis.info("memory")["used_memory"] / 0.75))
        try:
            for path in ("/", f"/stations/{buoy.name}", "/add"):
                assert eventually(lambda path=path: "To make room" in stack.http.get(path).text)
        finally:
            redis.config_set("maxmemory", limit)


def test_a_station_is_steered_from_its_page(visit, http):
    station = Station(http, ended(0), leads=["PT6H"])
    with visit() as page:
        page.on("dialog", lambda question: question.accept())
        page.goto(f"/stations/{station.name}")
        press(page, "Re-fit now")
        press(page, "Roll back to 1")
        expect(page.locator("#_version-1")).to_contain_text("In use")
        press(page, "Pause re-fits")
        expect(page.get_by_role("button", name="Resume re-fits")).to_be_focused()
        assert (station.get()["version"], station.get()["paused"]) == (1, True)

        correction = f"time,wind_direction\n{station.get('/forecast')['observed_at']},123\n"
        choose_file(page, correction, "Newer observations")
        press(page, "Add")
        expect(page.locator(".present")).to_contain_text("from 123° ESE")

        press(page, "Run a backtest")
        for report in ("Backtest report", "Report, version 2"):
            page.get_by_role("link", name=report).click()
            page.locator(f"a[href='/stations/{station.name}']").first.click()
            page.wait_for_url(f"/stations/{station.name}")
    http.delete(station.path)


def test_a_reader_must_give_a_write_key_which_goes_into_no_address(visit, stack, buoy):
    with visit(READ, refusals=True) as page:
        addresses = []
        page.on("request", lambda request: addresses.append(request.url))
        page.goto(f"/stations/{buoy.name}")
        press(page, "Pause re-fits")
        page.get_by_label("Write key", exact=True).fill(READ)
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("unknown, or may only read")
        assert not buoy.get()["paused"]
        page.get_by_label("Write key", exact=True).fill(WRITE)
        page.keyboard.press("Enter")
        press(page, "Resume re-fits")
        expect(page.get_by_role("button", name="Pause re-fits")).to_be_visible()
        assert WRITE not in "".join([*addresses, page.content(), stack.log()])


def test_a_page_renews_itself_in_place_and_through_an_outage(visit, stack, buoy):
    with visit(viewport=PHONE, refusals=True) as page:
        page.clock.install(time=datetime.now(UTC))
        page.goto(f"/stations/{buoy.name}#_chance")
        page.get_by_label("From (°)").fill("123")
        as_of = page.locator("#_as-of time")
        before, scrolled = as_of.get_attribute("datetime"), page.evaluate("scrollY")
        page.clock.fast_forward(31_000)
        expect(as_of).not_to_have_attribute("datetime", before)
        assert page.evaluate("scrollY") == scrolled > 0

        page.context.set_offline(True)
        page.clock.fast_forward(31_000)
        expect(page.get_by_role("alert")).to_contain_text("Cannot reach the service")
        with stack.without_redis():
            page.context.set_offline(False)
            expect(page.get_by_role("alert")).to_contain_text("Redis is not answering")
            other = page.context.new_page()
            assert other.goto("/").status == 503
            expect(other.get_by_role("heading")).to_have_text("The service cannot answer")
        expect(other.get_by_role("searchbox")).to_be_visible()
        expect(page.locator("#_outage")).to_be_empty()
        expect(page.get_by_label("From (°)")).to_be_focused()
        expect(page.get_by_label("From (°)")).to_have_value("123")


def test_a_refusal_is_a_page_for_a_browser(visit, http):
    with visit(refusals=True) as page:
        assert page.goto(f"/stations/{MARKUP}").status == 404
        assert f"no station called “{MARKUP}”" in page.inner_text("main")
    stranger = http.get("/", headers={"Accept": "text/html", "Authorization": "Bearer unknown"})
    assert (stranger.status_code, stranger.headers["WWW-Authenticate"][:5]) == (401, "Basic")
    assert "give the key as the password" in stranger.text
    assert "unsafe" not in stranger.headers["Content-Security-Policy"]
