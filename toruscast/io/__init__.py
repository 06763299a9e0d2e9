"""Turn users' files and columns into checked data: radians, "coming from", in order of time.

pandas and xarray are imported only once a file is read.
"""

from toruscast.io.lists import load_angles, load_guidance, load_pairs, load_series
from toruscast.io.options import ChoiceError, GuidanceOptions, ReadOptions
from toruscast.io.positions import Position
from toruscast.io.quality import (
    Loaded,
    LoadedGuidance,
    Quality,
    require_dataset,
    require_right_units,
)
from toruscast.io.reading import column_names, read_file, read_frame, read_guidance

__all__ = [
    "ChoiceError",
    "GuidanceOptions",
    "Loaded",
    "LoadedGuidance",
    "Position",
    "Quality",
    "ReadOptions",
    "column_names",
    "load_angles",
    "load_guidance",
    "load_pairs",
    "load_series",
    "read_file",
    "read_frame",
    "read_guidance",
    "require_dataset",
    "require_right_units",
]
