"""The arcs of release 0.1, run by the Python that has it. Requests and answers are pickles."""

import pickle
import sys

import numpy as np

from toruscast import Angles, FitOptions, Series, fit


def arcs(series, training, lead, times, levels):
    """The points, of shape (2, rows), and the half-widths, of shape (2, levels, rows)."""
    model = fit(series.between(*training), FitOptions(lead=lead))
    rows = series.time.searchsorted(times)
    points = np.array(model.predict(series, start=times[0]).angles)[:, rows - rows[0]]
    return points, model.arcs_at(series, rows, levels)


if __name__ == "__main__":
    time, angles, covariates, folds = pickle.load(sys.stdin.buffer)
    series = Series(time, Angles(*angles), covariates)
    answers = [arcs(series.between(None, fold[2][-1] + 1), *fold) for fold in folds]
    pickle.dump(answers, sys.stdout.buffer)
