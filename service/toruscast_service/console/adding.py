"""The page that adds a station. It only reads here: its script stores through the API."""

from functools import cache
from zoneinfo import available_timezones

from fastapi import APIRouter, Response

from toruscast.data import examples
from toruscast.io import GuidanceOptions, ReadOptions
from toruscast.records import iso_duration
from toruscast_service.console.pages import page
from toruscast_service.console.reading import Reading
from toruscast_service.console.visit import Visiting
from toruscast_service.datasets.uploads import DatasetUploadForm, GuidanceUploadForm, Upload
from toruscast_service.http.responses import json_response
from toruscast_service.http.services import Services, Using
from toruscast_service.schemas.outputs import to_json
from toruscast_service.storage.collection import utc_now

router = APIRouter(include_in_schema=False)

_EXAMPLE_DAYS = 60


@router.get("/add")
async def add_page(visit: Visiting, example: bool = False) -> Response:
    return page("add.html", visit=visit, example=example, zones=_zones())


@router.post("/add/observations")
async def preview_observations(form: DatasetUploadForm, services: Using) -> Response:
    return await _preview(services, form, form.narrowed(ReadOptions))


@router.post("/add/runs")
async def preview_runs(form: GuidanceUploadForm, services: Using) -> Response:
    return await _preview(services, form, form.narrowed(GuidanceOptions))


@router.get("/add/example")
async def get_example(services: Using) -> Response:
    """Generated files that end at the present hour, each with the options to read it by."""
    return json_response(await services.drawing.run(_example))


async def _preview(
    services: Services, form: Upload, options: ReadOptions | GuidanceOptions
) -> Response:
    reading = await services.offload.run(Reading.of, await form.sources(), options)
    return page("reading.html", reading=reading)


@cache
def _zones() -> list[str]:
    # "Etc/GMT+1" lies an hour behind UTC, which nobody expects.
    return sorted(zone for zone in available_timezones() if "/" in zone and "Etc/" not in zone)


def _example() -> bytes:
    now = utc_now()
    runs = examples.example_guidance(examples.example_series(_EXAMPLE_DAYS, end=now))
    coming_from = {"phi_direction": "from", "theta_direction": "from"}
    return to_json(
        {
            "observations": {
                "name": "generated-buoy.txt",
                "content": examples.example_ndbc(_EXAMPLE_DAYS, end=now).decode(),
                "options": {},
            },
            "runs": {
                "name": "generated-runs.csv",
                "content": examples.example_guidance_csv(runs).decode(),
                "options": coming_from | {"delay": iso_duration(examples.EXAMPLE_DELAY)},
            },
        }
    )
