"""Train the network from a folder of files, one direction on each of two cores.

python -m training path/to/data toruscast/models/pretrained/marine-2.npz
"""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from toruscast.models.pretrained.weights import save
from training.descent import EPOCHS, train
from training.stations import read_stations


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds the stations' files")
    parser.add_argument("weights", type=Path, help="the .npz file to write")
    parser.add_argument(
        "--stations",
        type=Path,
        default=Path(__file__).parent / "stations.toml",
        help="which files to read, and how",
    )
    parser.add_argument(
        "--hold-out", nargs="+", default=[], help="leave out files whose names begin so"
    )
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    stations = list(read_stations(arguments.data, arguments.stations, arguments.hold_out))
    if not stations:
        parser.error(f"no file in {arguments.data} matches a pattern in {arguments.stations}")
    # The matrices are too small to gain from threads, and the two directions have a core each.
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false"}
    work = partial(train, stations, epochs=arguments.epochs, seed=arguments.seed)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        save(arguments.weights, list(pool.map(work, range(2))))


if __name__ == "__main__":
    main()
