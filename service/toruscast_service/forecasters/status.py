"""Every station's state, forecast and scores, read without a model or an observation.

A status has two stored halves. Its `Standing` is written with the forecaster, and its `Outlook` is
renewed by `upkeep`. Whatever outdates an outlook says so in `OUTDATED`, in the same transaction.
"""

import logging
import math
import time
from collections.abc import Sequence
from functools import cached_property

import orjson
from redis import RedisError

from toruscast.live import RunningScores
from toruscast_service.datasets.storage import OUTDATED
from toruscast_service.errors import BusyError, ConflictError
from toruscast_service.forecasters import storage as forecasters
from toruscast_service.forecasters import upkeep
from toruscast_service.forecasters.forecast_response import PreparedForecast
from toruscast_service.forecasters.forecasts import IN_PLACE, Runner
from toruscast_service.forecasters.outlook import Conditions, Outlook
from toruscast_service.forecasters.storage import FORECASTERS, OUTLOOKS, STANDINGS, Standing
from toruscast_service.schemas.outputs import Fields
from toruscast_service.storage.connection import Store
from toruscast_service.storage.transaction import Transaction

log = logging.getLogger(__name__)


class Status(Standing, Conditions):
    name: str
    behind: bool
    """True if the forecast and the scores are the last that were known, and are being renewed."""
    packed_forecast: bytes
    packed_scores: bytes

    @property
    def stale(self) -> bool:
        return self.stale_at is not None and time.time() > self.stale_at

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and time.time() > self.expires_at

    @property
    def forecast(self) -> Fields | None:
        """The fields of `ForecastView`, in degrees."""
        return None if isinstance(self._answer, str) else self._answer

    @property
    def refusal(self) -> str | None:
        """Why there is no forecast."""
        return self._answer if isinstance(self._answer, str) else None

    @cached_property
    def _answer(self) -> Fields | str:
        if self.version is None:
            return str(self.reason)
        if not self.packed_forecast:
            return self.obstacle or "The forecast is being worked out. Try again shortly."
        try:
            return PreparedForecast(**orjson.loads(self.packed_forecast)).as_of_now()
        except ConflictError as refusal:
            return str(refusal)

    @cached_property
    def scores(self) -> RunningScores:
        return RunningScores.decode(self.packed_scores)


async def read(
    store: Store,
    names: Sequence[str] | None = None,
    *,
    offload: Runner | None = None,
    patience: float | None = 0.1,
) -> list[Status]:
    """The status of these forecasters, or of all by name. It never writes.

    Args:
        store: Where they are kept.
        names: One that does not exist is left out.
        offload: Where to do heavy work.
        patience: For how many seconds to work out those that are outdated. The rest are marked as
            `behind`. With None, none is.
    """
    names = await FORECASTERS.ids(store) if names is None else names
    if not names:
        return []
    pipeline = store.redis.pipeline(transaction=False)
    pipeline.zrange(OUTDATED, 0, math.floor(time.time()), byscore=True)
    pipeline.hmget(STANDINGS, names)
    pipeline.hmget(OUTLOOKS, names)
    due, standings, outlooks = await pipeline.execute()
    outdated, statuses = {name.decode() for name in due}, []
    deadline = time.monotonic() + (math.inf if patience is None else patience)
    for name, standing, outlook in zip(names, standings, outlooks, strict=True):
        behind = outlook is None or name in outdated
        if behind and time.monotonic() < deadline:
            outlook, behind = await _afresh(store, offload or IN_PLACE, name)
        if standing := standing or await _standing_in_format_1(store, name):
            statuses.append(_status(name, standing, Outlook.decode(outlook), behind))
    return statuses


async def _afresh(store: Store, runner: Runner, name: str) -> tuple[bytes | None, bool]:
    """What a renewal would store, and whether it is still behind. Its transaction is dropped."""
    try:
        outlook = await store.retrying(lambda: upkeep.renew(Transaction(store), name, runner))
    except (RedisError, BusyError):
        raise
    except Exception:
        # One station must not fail the list of all.
        log.exception("A forecaster's status was not worked out", extra={"forecaster": name})
        obstacle = "Its forecast could not be worked out; the service's log says why."
        return Outlook(Conditions(obstacle=obstacle)).encode(), True
    return outlook.encode() if outlook else None, False


async def _standing_in_format_1(store: Store, name: str) -> bytes | None:
    forecaster = await FORECASTERS.find(store, name)
    if forecaster is None:
        return None
    forecaster = await forecasters.with_refit_ending(store, forecaster)
    return forecaster.standing.model_dump_json().encode()


def _status(name: str, standing: bytes, outlook: Outlook, behind: bool) -> Status:
    return Status(
        **orjson.loads(standing),
        **outlook.conditions.__dict__,
        name=name,
        behind=behind,
        packed_forecast=outlook.forecast,
        packed_scores=outlook.scores,
    )
