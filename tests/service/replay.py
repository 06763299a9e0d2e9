"""Feed a station's past to a forecaster, in the order in which it became known."""

from datetime import timedelta

import numpy as np

from toruscast.data.observations import as_instant
from toruscast_service.client import ForecasterSettings, guidance_columns, series_columns


def observations(series):
    angles = {name: getattr(series.angles, name) for name in series.measured or ("theta",)}
    return series_columns(series.time, **angles, covariates=series.covariates, units="radians")


def runs(guidance):
    delay = (guidance.known[0] - guidance.issued[0]).item()
    given = {name: a for name, a in guidance.angles._asdict().items() if not np.isnan(a).all()}
    return guidance_columns(
        guidance.valid,
        **given,
        covariates=guidance.covariates,
        units="radians",
        issued=guidance.issued,
        delay=delay,
    )


def replay(client, name, series, options):
    """Re-fit at each origin of a backtest with these options. Gives the live verification.

    The rows are hourly. A run that is known at a row's own time comes after that row, so that
    the forecast has to be recorded again.
    """
    start, step = as_instant(options.start), np.timedelta64(options.step, "s")
    archive = {source: runs(g.take(g.known < start)) for source, g in series.guidance.items()}
    dataset = client.create_dataset(observations(series.between(None, start)), guidance=archive).id
    settings = ForecasterSettings(
        dataset=dataset,
        leads=options.leads,
        model=options.model,
        # A forecaster's window counts from its newest row, an hour before the origin.
        window=options.window - timedelta(hours=1),
        schedule="P1D",
        paused=True,
    )
    client.wait(client.put_forecaster(name, settings).refit_job)
    for origin in np.arange(start, series.time[-1], step):
        if origin > start:
            assert client.refit(name).went_live
        for time in np.arange(origin, origin + step, np.timedelta64(1, "h")):
            if len(row := series.between(time, time + 1)):
                client.append(dataset, observations(row))
            for source, guidance in series.guidance.items():
                if len(run := guidance.take(guidance.known == time)):
                    client.add_guidance(dataset, source, runs(run))
    return client.verification(name, start=options.start)
