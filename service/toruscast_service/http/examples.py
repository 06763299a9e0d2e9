"""Made-up requests for the contract. Each works as it stands, once a real id is filled in."""

from datetime import timedelta

from toruscast.models.mobius import MobiusModel, MobiusParameters

_WAVES = [112, 118, 109, 125, 131, 140, 138, 152, 161, 158, 170, 176, 181, 174, 169, 160]
_WIND = [120, 131, 128, 150, 158, 171, 166, 190, 204, 186, 199, 210, 192, 171, 150, 141]
_SPEED = [5.1, 5.8, 6.4, 7.2, 7.9, 8.3, 9.1, 9.8, 9.2, 8.7, 8.1, 7.4, 6.2, 5.5, 4.9, 5.3]

X = {"phi": _WAVES[:-1], "theta": _WIND[:-1]}
PAIRS = {"units": "degrees", "x": X, "y": {"phi": _WAVES[1:], "theta": _WIND[1:]}}
SERIES = {
    "units": "degrees",
    "time": [f"2024-03-0{1 + row // 4}T{6 * (row % 4):02}:00:00Z" for row in range(len(_WAVES))],
    "phi": _WAVES,
    "theta": _WIND,
    "covariates": {"wind_speed": _SPEED},
}
NEXT_ROW = {
    "units": "degrees",
    "time": ["2024-03-05T00:00:00Z"],
    "phi": [155],
    "theta": [138],
    "covariates": {"wind_speed": [5.9]},
}
RUN = {
    "units": "degrees",
    "issued": ["2024-03-04T12:00:00Z"] * 4,
    "valid": [f"2024-03-05T{hour:02}:00:00Z" for hour in (0, 6, 12, 18)],
    "theta": [140, 128, 121, 110],
    "covariates": {"wind_speed": [5.5, 6.1, 7.0, 7.4]},
    "delay": "PT6H",
}
RETRACTION = {"units": "degrees", "time": ["2024-03-01T06:00:00Z"], "phi": [None]}
BACKTEST = {
    "series": SERIES,
    "leads": ["PT6H"],
    "window": "P3D",
    "step": "P1D",
    "min_training_pairs": 8,
}
FORECASTER = {"dataset": "DATASET_ID", "leads": ["PT6H", "PT12H"], "schedule": "0 3 * * *"}

# The paper's Table 6.
_BIPARJOY = MobiusParameters(
    phi0=6.2604, b1=-0.6852, b2=-0.3576, b3=-0.0672, b4=0.1507, theta0=3.6616, eta=1.1388
)
BIPARJOY = {"parameters": _BIPARJOY.model_dump(), "lead": "PT6H"}
EXPORTED = MobiusModel.from_parameters(_BIPARJOY, lead=timedelta(hours=6)).model_dump(mode="json")
