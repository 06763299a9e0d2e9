from dataclasses import replace

import numpy as np
import pytest

from toruscast.circular.angles import Angles, wrap
from toruscast.data.examples import example_guidance, example_series
from toruscast.data.plausibility import require_plausible
from toruscast.errors import InputError

SERIES = example_series(days=10)
RUNS = example_guidance(SERIES)


def turned(degrees):
    return replace(
        RUNS, angles=Angles(RUNS.angles.phi, wrap(RUNS.angles.theta + np.radians(degrees)))
    )


def moved(days):
    shift = np.timedelta64(days, "D")
    return replace(RUNS, issued=RUNS.issued + shift, valid=RUNS.valid + shift)


def test_a_reversed_source_is_refused_but_not_a_biased_one_or_a_few_bad_hours():
    require_plausible("ifs", turned(70), SERIES)
    require_plausible("ifs", turned(180).take(slice(200, 212)), SERIES)
    with pytest.raises(InputError, match=r"ifs: its theta seems reversed.*theta_direction"):
        require_plausible("ifs", turned(180), SERIES)


def test_runs_apart_from_the_observations_are_refused_unless_they_are_fresh():
    today = int((np.datetime64("now") - SERIES.time[-1]) / np.timedelta64(1, "D"))
    for days in (20, today):
        require_plausible("ifs", moved(days), SERIES)
    for days in (-20, 200):
        with pytest.raises(InputError, match="no overlap"):
            require_plausible("ifs", moved(days), SERIES)
