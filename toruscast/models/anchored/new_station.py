"""The model of a station that has too few rows to learn from: the pretrained network alone."""

from toruscast.circular.angles import ANGLE_NAMES
from toruscast.data.pairing import SAME_MOMENT
from toruscast.features.feature_set import PRETRAINED
from toruscast.features.input_settings import InputSettings
from toruscast.forecast.error_table import UNIFORM
from toruscast.models.anchored.model import AnchoredModel, Fallbacks
from toruscast.models.anchored.rule import Rule
from toruscast.models.anchored.selection import (
    lead_range,
    usual_step,
)
from toruscast.models.bands import Band
from toruscast.models.options import FitOptions
from toruscast.models.pretrained import choose_pretrained
from toruscast.models.training import Training
from toruscast.models.widths import Widths
from toruscast.records import PerAngle


def network_alone(
    training: Training, options: FitOptions, bands: tuple[Band, ...]
) -> AnchoredModel | None:
    """None if the network is not wanted, or does not suit the rows."""
    series = training.series
    assert series is not None
    settings = InputSettings(
        step_seconds=usual_step(series, [ANGLE_NAMES.index(name) for name in series.measured]),
        max_age_seconds=SAME_MOMENT.total_seconds(),
        leads=lead_range(training),
    )
    if not options.pretrained or (pretrained := choose_pretrained(series, settings)) is None:
        return None
    best = Rule(needs=(PRETRAINED,), widths=Widths(table=UNIFORM))
    has = {angle: name in series.measured for angle, name in enumerate(ANGLE_NAMES)}
    return AnchoredModel(
        n=bands[0].pairs[0],
        options=options.model_copy(
            update={"model": "anchored", "loss": options.loss or "absolute"}
        ),
        parameters=PerAngle[Rule | None].of({angle: best for angle in has if has[angle]}),
        fallbacks=PerAngle[Fallbacks].of({angle: (Rule(),) * has[angle] for angle in has}),
        pretrained=pretrained,
        reading=settings,
        bands=bands,
    )
