from datetime import datetime, timedelta, timezone

import pytest

from toruscast.io.positions import Position
from toruscast_service.console import wording


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(-5, "1 minute"), (170, "3 minutes"), (110_367, "31 hours"), (10 * 86_400, "10 days")],
)
def test_an_age_is_in_a_unit_that_people_use(seconds, text):
    assert wording.rough(timedelta(seconds=seconds)) == text


@pytest.mark.parametrize(
    ("degrees", "text"), [(359.7, "000° N"), (11.3, "011° NNE"), (250, "250° WSW")]
)
def test_a_bearing_stays_on_the_compass(degrees, text):
    assert f"{wording.bearing(degrees)} {wording.compass_point(degrees)}" == text


def test_times_are_in_utc_and_places_name_their_hemispheres():
    oslo = datetime(2025, 1, 1, 0, 30, tzinfo=timezone(timedelta(hours=1)))
    assert wording.moment(oslo) == "31 Dec 2024 23:30 UTC"
    assert wording.place(Position(-27.5, 153.25)) == "27.50°S 153.25°E"


def test_no_chance_is_called_certain():
    assert [wording.chance(each) for each in (0, 0.374, 1)] == ["<1%", "37%", ">99%"]
