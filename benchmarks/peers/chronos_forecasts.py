"""Chronos-2's side of `benchmarks.chronos`. It runs in an environment of its own.

python chronos_forecasts.py contexts.npy forecasts.npz
"""

import sys
import time

import numpy as np
import torch
from chronos import Chronos2Pipeline

HOURS_AHEAD = 6
FORECASTS_A_BATCH = 16


def main() -> None:
    contexts = np.load(sys.argv[1])
    torch.set_num_threads(1)
    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    began = time.process_time()
    quantiles = pipeline.predict(
        contexts, prediction_length=HOURS_AHEAD, batch_size=FORECASTS_A_BATCH * contexts.shape[1]
    )
    seconds = time.process_time() - began
    last = np.array([each[..., -1].numpy() for each in quantiles])
    np.savez(sys.argv[2], quantiles=last, levels=pipeline.quantiles, seconds=seconds)


if __name__ == "__main__":
    main()
