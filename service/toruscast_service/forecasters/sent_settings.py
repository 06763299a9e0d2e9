"""Read a forecaster's settings from the body of a PUT or a PATCH."""

from typing import Any

from pydantic import RootModel, create_model
from pydantic_core import to_json

from toruscast.errors import InputError
from toruscast.io import require_dataset
from toruscast_service.datasets import storage as datasets
from toruscast_service.forecasters.lifecycle import SentDatasets
from toruscast_service.forecasters.schemas import ForecasterSettings, ForecasterView
from toruscast_service.schemas.inputs import inside, sent_neighbours
from toruscast_service.schemas.messages import parse
from toruscast_service.storage.chunks import id_of
from toruscast_service.storage.snapshots import pack

_REPORTED: dict[str, Any] = dict.fromkeys(
    ForecasterView.model_fields.keys() - ForecasterSettings.model_fields, (Any, None)
)
_Echoed = create_model("_Echoed", __base__=ForecasterSettings, **_REPORTED)
_BY_NAME = ("neighbours", "watches")


def read_whole(body: bytes, name: str) -> tuple[ForecasterSettings, SentDatasets]:
    """What a GET reports besides the settings is passed over, where it was sent back."""
    sent = parse(_Echoed, body)
    if "name" not in sent.model_fields_set:
        _refuse_reported(sent.model_fields_set & {"pinned", "version"})
    return _with_neighbours_as_datasets(sent.narrowed(ForecasterSettings), name)


def read_changes(
    body: bytes, name: str, old: ForecasterSettings
) -> tuple[ForecasterSettings, SentDatasets]:
    changes = parse(RootModel[dict[str, Any]], body).root
    _refuse_reported(changes.keys() & _REPORTED)
    merged = old.model_dump(mode="json")
    for field, value in changes.items():
        if value is None and field in merged:
            del merged[field]
        elif field in _BY_NAME and isinstance(value, dict):
            merged[field] = {k: v for k, v in (merged[field] | value).items() if v is not None}
        else:
            merged[field] = value
    return _with_neighbours_as_datasets(parse(ForecasterSettings, to_json(merged)), name)


def _refuse_reported(fields: set[str]) -> None:
    if fields:
        raise InputError(
            f"{min(fields)}: this is no setting, so leave it out. To choose a version, "
            "POST to …/pin or …/rollback."
        )


def _with_neighbours_as_datasets(
    settings: ForecasterSettings, name: str
) -> tuple[ForecasterSettings, SentDatasets]:
    """With a dataset's id in place of each neighbour that was sent as a series."""
    neighbours, sent = dict(settings.neighbours), {}
    for station, loaded in sent_neighbours(settings.neighbours).items():
        with inside(f"neighbours.{station}"):
            require_dataset(loaded)
        packed = pack(loaded.data)
        # The same series again is the same dataset, so that the same settings change nothing.
        neighbours[station] = dataset_id = (
            "0" + id_of(repr((name, station, *packed.chunks)).encode())[:22]
        )
        sent[dataset_id] = (
            datasets.new(packed, loaded.quality).changed(id=dataset_id),
            packed.chunks,
        )
    return settings.model_copy(update={"neighbours": neighbours}), sent
