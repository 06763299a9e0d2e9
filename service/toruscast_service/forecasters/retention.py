"""Delete recorded forecasts: a period on request, or those older than `keep_forecasts`.

Neither asks for room, so both work on a full store.
"""

from datetime import datetime, timedelta

from toruscast_service.datasets.storage import DATASETS, record_key
from toruscast_service.forecasters import recorded
from toruscast_service.forecasters.storage import FORECASTERS, TRIMS, Forecaster
from toruscast_service.storage.transaction import Transaction

# Each trim has the scores worked out anew, so a record may outstay its time by this share of it.
_LATENESS, _LATEST = 0.05, timedelta(days=1)


async def delete(
    transaction: Transaction, name: str, start: datetime | None, end: datetime | None
) -> None:
    forecaster = await FORECASTERS.get(transaction, name)
    await _delete(transaction, forecaster, (forecaster.settings.dataset,), start, end)


async def trim(transaction: Transaction, name: str, now: datetime) -> None:
    forecaster = await FORECASTERS.find(transaction, name)
    if forecaster is None or (kept := forecaster.settings.keep_forecasts) is None:
        transaction.write("ZREM", TRIMS, name)
        return
    await _delete(transaction, forecaster, forecaster.datasets, None, now - kept)
    transaction.write("ZADD", TRIMS, (now + min(kept * _LATENESS, _LATEST)).timestamp(), name)


async def _delete(
    transaction: Transaction,
    old: Forecaster,
    datasets: tuple[str, ...],
    start: datetime | None,
    end: datetime | None,
) -> None:
    # An append rewrites a block, so this starts again if one comes meanwhile.
    await DATASETS.get(transaction, old.settings.dataset)
    period = recorded.instant(start), recorded.instant(end)
    removed = [await recorded.remove(transaction, record_key(old.id, d), *period) for d in datasets]
    gaps = tuple(gap for gap in old.gaps if not gap.lies_within(start, end))
    if any(removed) or gaps != old.gaps:
        new = old.changed(deletions=old.deletions + 1, gaps=gaps)
        FORECASTERS.put(transaction, new, replacing=old)
