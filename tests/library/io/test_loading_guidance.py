from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.library.io.text_files import listed
from toruscast.data import limits
from toruscast.errors import InputError, TooLargeError
from toruscast.io import load_guidance

ISSUED = "2024-03-01T00:00Z"
VALID = ["2024-03-01T06:00Z", "2024-03-01T12:00Z"]


def load(valid=VALID, **fields):
    return load_guidance(valid, **{"theta": [350, 10], "units": "degrees", **fields})


def at(hour):
    return datetime(2024, 3, 1, tzinfo=UTC) + timedelta(hours=hour)


@pytest.mark.parametrize(
    ("fields", "issued", "known"),
    [
        ({"issued": ISSUED}, 0, 12),
        ({"issued": [ISSUED] * 2, "arrival": at(5)}, 0, 5),
        ({"issued": at(0), "arrival": at(-0.5)}, 0, 0),
        ({"issued": ISSUED, "delay": timedelta(hours=7), "arrival": at(90)}, 0, 7),
        ({"issued": ISSUED, "delay": timedelta()}, 0, 0),
        ({"issued": "2024-03-01T01:00", "timezone": "Europe/Oslo"}, 0, 12),
        ({"arrival": at(9)}, 9, 9),
    ],
)
def test_when_a_run_is_issued_and_known(fields, issued, known):
    runs = load(**fields)
    assert runs.issued.tolist() == [at(issued).replace(tzinfo=None)] * 2
    assert runs.known.tolist() == [at(known).replace(tzinfo=None)] * 2


def test_a_fresh_run_reaches_into_the_future_and_is_known_now():
    now = np.datetime64("now")
    runs = load(now + np.array([6, 48], "timedelta64[h]"))
    assert now <= runs.known[0] <= np.datetime64("now")


def test_rows_are_sorted_and_converted_and_a_calm_has_no_direction():
    runs = load(
        [*VALID[::-1], VALID[1], VALID[0]],
        issued=[ISSUED, ISSUED, "2024-02-29T18:00Z", ISSUED],
        theta=[90, 10, 200, None],
        covariates={"wind_speed": [3, 4, 0, 5]},
        theta_direction="to",
    )
    assert listed(np.degrees(runs.angles.theta)) == [None, 190, 270]
    assert runs.covariates["wind_speed"].tolist() == [0, 5, 3]
    assert np.isnan(runs.angles.phi).all()
    assert load(hindcast=True).hindcast


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "give issued, or set hindcast"),
        ({"hindcast": True, "issued": ISSUED}, "^issued: a hindcast"),
        ({"hindcast": True, "delay": timedelta()}, "^delay: a hindcast"),
        ({"issued": at(7)}, "before its run was issued"),
        ({"issued": ISSUED, "arrival": at(-2)}, "in the future"),
        ({"issued": "2023-03-01T00:00Z"}, "more than 60 days"),
        ({"issued": ISSUED, "delay": timedelta(hours=-1)}, "^delay"),
        ({"issued": [ISSUED]}, "^issued: its length"),
        ({"issued": [ISSUED, "soon"]}, r"^issued\[1\]"),
        ({"issued": ISSUED, "theta": [999, 1]}, r"^theta\[0\].*null"),
        ({"issued": ISSUED, "theta": None}, "no direction"),
        ({"issued": ISSUED, "valid": [], "theta": []}, "no rows"),
        ({"issued": ISSUED, "valid": [VALID[0], "9999-01-01T00:00"]}, "after the year"),
    ],
)
def test_bad_runs_are_refused(fields, message):
    with pytest.raises(InputError, match=message):
        load(**fields)


def test_members_of_an_ensemble_and_radians_are_not_taken_for_a_run():
    valid = [at(hour) for hour in range(12)]
    with pytest.raises(InputError, match="more than once in one run"):
        load(valid * 2, theta=list(range(24)), issued=ISSUED)
    with pytest.raises(InputError, match="look like radians"):
        load(valid, theta=np.linspace(0, 6, 12), issued=ISSUED)


def test_too_many_runs_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_RUNS", 1)
    with pytest.raises(TooLargeError, match="trim"):
        load(issued=VALID)
