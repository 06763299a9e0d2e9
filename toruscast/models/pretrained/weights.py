"""The trained weights. Each set keeps its name for good, so a stored model keeps its answers."""

from functools import cache
from pathlib import Path

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES
from toruscast.models.pretrained.network import Weights

FOLDER = Path(__file__).parent
NEWEST = "marine-1"
"""What new fits use."""


def require_shipped(name: str) -> str:
    if name not in _shipped(FOLDER):
        raise ValueError("this version of Toruscast does not have those weights; upgrade it")
    return name


@cache
def _shipped(folder: Path) -> set[str]:
    return {path.stem for path in folder.glob("*.npz")}


@cache
def load(name: str, angle: int, precision: str) -> Weights:
    """Of phi (0) or theta (1). The file holds plain arrays, and reading it runs no code."""
    prefix = f"{ANGLE_NAMES[angle]}."
    with np.load(FOLDER / f"{name}.npz", allow_pickle=False) as arrays:
        keys = [key for key in arrays if key.startswith(prefix)]
        return {key.removeprefix(prefix): arrays[key].astype(precision) for key in keys}


def save(path: Path, by_angle: list[Weights]) -> None:
    named = zip(ANGLE_NAMES, by_angle, strict=True)
    arrays = {f"{angle}.{key}": each for angle, weights in named for key, each in weights.items()}
    np.savez_compressed(path, **arrays)
