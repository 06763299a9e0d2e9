"""Command-line options made from the library's records, so that each setting is defined once."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args, get_origin

import click

from toruscast.errors import InputError

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

    from toruscast.records import Record

R = TypeVar("R", bound="Record")


class RecordCommand(click.Command):
    """Has an option for each field of some records, which are imported only when it is used."""

    def __init__(self, *, records: Callable[[], list[type["Record"]]], **settings: Any) -> None:
        super().__init__(**settings)
        self._records = records

    @cached_property
    def _record_options(self) -> list[click.Parameter]:
        taken = {parameter.name for parameter in self.params}
        fields = {name: f for record in self._records() for name, f in record.model_fields.items()}
        return [_option(name, field) for name, field in fields.items() if name not in taken]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return super().get_params(ctx) + self._record_options


def _option(name: str, field: "FieldInfo") -> click.Option:
    kinds = _kinds(field.annotation)
    choices = [str(c) for kind in kinds if get_origin(kind) is Literal for c in get_args(kind)]
    flag, meaning = f"--{name.replace('_', '-')}", (field.description or "").replace("`", "")
    if field.default is True:
        return click.Option([f"{flag}/--no-{flag[2:]}"], default=None, help=meaning)
    if name == "events":
        return click.Option([flag], metavar="JSON", help=meaning)
    if any(hasattr(kind, "model_fields") for kind in kinds):
        return click.Option([flag], type=_assignments, metavar="NAME=VALUE,…", help=meaning)
    if bool in kinds:
        return click.Option([flag], is_flag=True, default=None, help=meaning)
    if any(get_origin(kind) is tuple for kind in kinds):
        return click.Option(
            [flag], type=lambda text: text.split(","), metavar="A,B,…", help=meaning
        )
    return click.Option(
        [flag], metavar=f"[{'|'.join(choices)}]" if choices else "VALUE", help=meaning
    )


def _assignments(text: str) -> dict[str, str]:
    items = [item.partition("=") for item in text.split(",")]
    if not all(equals for _, equals, _ in items):
        raise ValueError("write it as NAME=VALUE, such as eta=1, with commas between several.")
    return {name.strip(): value.strip() for name, _, value in items}


def _kinds(annotation: Any) -> list[Any]:
    """An annotation and all that are nested in it."""
    return [annotation, *(kind for part in get_args(annotation) for kind in _kinds(part))]


def given(record: type[R], options: Mapping[str, Any]) -> R:
    """The record that the options given on the command line make."""
    from pydantic import ValidationError

    from toruscast_service.schemas.messages import describe

    fields = {name: options[name] for name in record.model_fields if options.get(name) is not None}
    try:
        return record.model_validate(fields, strict=False)
    except ValidationError as error:
        raise InputError(describe(error.errors())) from None
