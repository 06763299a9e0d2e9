"""A model's predictions for the pairs that it was fitted to."""

from typing import NamedTuple, Self

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, AngleName, Angles, Mask
from toruscast.data.observations import Data, Pairs
from toruscast.features.past import HISTORY
from toruscast.models.model import Model
from toruscast.models.training import MIN_PAIRS, Training, prepare
from toruscast.progress import Progress, no_progress

_CHUNK = 50_000


class Fitted(NamedTuple):
    pairs: Pairs
    predicted: Angles
    """NaN, like `pairs`, wherever a direction has no pair."""

    @property
    def angles(self) -> tuple[AngleName, ...]:
        """The directions that some row has both a prediction and an observation of."""
        return tuple(name for name in ANGLE_NAMES if self.rows(name).any())

    def rows(self, angle: AngleName) -> Mask:
        return self.predicted.having([angle]) & self.pairs.y.having([angle])

    @classmethod
    def if_any(
        cls, model: Model, data: Data | None, progress: Progress = no_progress
    ) -> Self | None:
        """None without data, and for a station too new to have pairs."""
        return None if data is None or is_too_new(model) else cls.of(model, data, progress)

    @classmethod
    def of(cls, model: Model, data: Data, progress: Progress = no_progress) -> Self:
        """Predict in chunks, so that decades of rows report progress and can be cancelled."""
        training = prepare(data, model.options)
        if model.format_version == 1:  # Such a model learned only from pairs with both directions.
            training = training.paired
        chunks = []
        for first in range(0, len(training.pairs), _CHUNK):
            progress(first / len(training.pairs))
            chunks.append(model.fitted(_chunk(training, first)))
        return cls(training.pairs, Angles(*np.hstack(chunks)))


def is_too_new(model: Model) -> bool:
    return model.model == "anchored" and model.n < MIN_PAIRS


def _chunk(training: Training, first: int) -> Training:
    pairs = training.pairs.take(slice(first, first + _CHUNK))
    if training.series is None or pairs.time is None:
        return Training(pairs)
    start, end = (
        pairs.time[0] - np.timedelta64(HISTORY, "s"),
        pairs.time[-1] + np.timedelta64(1, "s"),
    )
    return Training(pairs, training.series.between(start, end))
