"""Turn users' files and columns into checked data: radians, "coming from", in order of time.

pandas and xarray are imported only once a file is read.
"""

from toruscast.io.files import read_file
from toruscast.io.lists import load_angles, load_pairs, load_series
from toruscast.io.options import ReadOptions
from toruscast.io.quality import Loaded, Quality, require_dataset, require_right_units

__all__ = [
    "Loaded",
    "Quality",
    "ReadOptions",
    "load_angles",
    "load_pairs",
    "load_series",
    "read_file",
    "require_dataset",
    "require_right_units",
]
