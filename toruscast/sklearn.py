"""A scikit-learn estimator. It needs the extra `sklearn`: `pip install "toruscast[sklearn]"`."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin  # type: ignore[import-untyped]
from sklearn.utils import Tags  # type: ignore[import-untyped]
from sklearn.utils.validation import check_array, check_is_fitted, validate_data  # type: ignore[import-untyped]

from toruscast.api.fitting import fit
from toruscast.circular.angles import FULL_TURN, TURN, Floats, Units, difference
from toruscast.errors import InputError
from toruscast.models.options import LossName

_ANGLES: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class TorusRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Regress two angles on two angles. `X` and `y` have shape (rows, 2), with NaN for a gap.

    Args:
        units: "degrees" or "radians", for `X`, `y` and the predictions. It must be given.
        model: `mobius`, `anchored`, or `auto` for the one with the lower held-out error.
        loss: `geometric`, `torus` or `absolute`. By default, the model's own.
        radius_ratio: r/R of the torus on which the first two losses measure areas.
        branch_cut: `mobius` only. Where the first predictor wraps, in radians.
        starts: `mobius` only. Random starts, on top of the structured ones.
        fixed: `mobius` only. Parameters to hold, such as `{"eta": 1}`.
        bootstrap: Resamples for bootstrap standard errors and intervals.
        folds: For the fit's own validation: a number, or a splitter such as `GroupKFold(3)`.
        signed: Whether predictions run from −180° to 180°. By default, as `y` did.
        seed: Of every random choice.

    Attributes:
        model_: The fitted `Model`, with its `summary()`, its arcs and its held-out errors.

    Examples:
        >>> from sklearn.model_selection import cross_val_score
        >>> x = np.random.default_rng(0).uniform(-180, 180, (100, 2))
        >>> estimator = toruscast.sklearn.TorusRegressor(units="degrees")
        >>> bool(cross_val_score(estimator, x, x + 20).mean() > 0.99)
        True
    """

    def __init__(
        self,
        units: Units | None = None,
        *,
        model: str = "auto",
        loss: LossName | None = None,
        radius_ratio: float = 0.5,
        branch_cut: float | None = None,
        starts: int | None = None,
        fixed: Mapping[str, float] | None = None,
        bootstrap: int = 0,
        folds: Any = None,
        signed: bool | None = None,
        seed: int = 0,
    ) -> None:
        self.units = units
        self.model = model
        self.loss = loss
        self.radius_ratio = radius_ratio
        self.branch_cut = branch_cut
        self.starts = starts
        self.fixed = fixed
        self.bootstrap = bootstrap
        self.folds = folds
        self.signed = signed
        self.seed = seed

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:  # noqa: N803
        """Fit `model_`.

        Args:
            X: The predictors, of shape (rows, 2), in `units`.
            y: The responses, likewise.
            groups: A label for each row. The fit's own validation holds each group out whole.

        Returns:
            This estimator.
        """
        either = _ANGLES | {"ensure_2d": False}
        x, responses = validate_data(self, X, y, validate_separately=(_ANGLES, either))
        names = [str(name)[:80] for name in getattr(y, "columns", ()) if isinstance(name, str)]
        labels = tuple(names) if len(names) == 2 else None
        settings = self.get_params(deep=False)
        self.model_ = fit(x, responses, groups=groups, labels=labels, **settings)
        return self

    def predict(self, X: ArrayLike) -> Floats:  # noqa: N803
        """The predicted angles, of shape (rows, 2), in `units`. NaN where a row of `X` has any."""
        check_is_fitted(self)
        x = validate_data(self, X, reset=False, **_ANGLES)
        return np.asarray(self.model_.predict(x, units=self._fitted_units))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:  # noqa: N803
        """A circular R², averaged over the two angles.

        For each, it is 1 − Σ(1 − cos(y − prediction)) / Σ(1 − cos(y − mean direction of y)).

        Args:
            X: The predictors, of shape (rows, 2), in `units`.
            y: The responses, likewise. A row with NaN in either is left out.
            sample_weight: A weight for each row.

        Returns:
            1 for perfect predictions, 0 for those no better than a constant, and less for worse.
        """
        predicted, observed = self.predict(X), check_array(y, **_ANGLES)
        weights = np.ones(len(observed)) if sample_weight is None else np.asarray(sample_weight)
        if observed.shape != predicted.shape or weights.shape != observed.shape[:1]:
            raise InputError("y: give two angles, and any weight, for each row of X.")
        if not (rows := ~np.isnan(predicted + observed).any(axis=1)).any():
            raise InputError("There is no complete row to score; a row needs all four angles.")
        per_unit = TURN / FULL_TURN[self._fitted_units]
        predicted, observed = predicted[rows] * per_unit, observed[rows] * per_unit
        miss = 1 - np.average(np.cos(difference(predicted, observed)), 0, weights[rows])
        spread = 1 - np.abs(np.average(np.exp(1j * observed), 0, weights[rows]))
        # As in `r2_score`, a constant response scores 1 if it is met and 0 if it is not.
        unexplained = np.divide(miss, spread, out=1.0 * (miss > 1e-12), where=spread > 1e-12)
        return float(1 - unexplained.mean())

    @property
    def _fitted_units(self) -> Units:
        assert self.model_.layout is not None
        return self.model_.layout.units

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.single_output = False
        return tags
