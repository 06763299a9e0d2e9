"""Write the reference pages from the docstrings. `make reference` runs this."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cache, cached_property
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic_core import to_json

FOLDER = Path(__file__).with_name("reference")
PAGES = {
    "library.md": ("Library reference", "toruscast", ["sklearn.TorusRegressor"]),
    "client.md": ("Client reference", "toruscast_service.client", []),
}

_SECTION = re.compile(r"^(Args|Attributes|Returns|Yields|Raises|Examples?):\n", re.MULTILINE)


def public(package: str, besides: list[str]) -> dict[str, Any]:
    """What the package exports, by name."""
    module = import_module(package)
    found = {name: getattr(module, name) for name in module.__all__}
    for path in besides:
        inner, _, name = path.rpartition(".")
        found[path] = getattr(import_module(f"{package}.{inner}"), name)
    return dict(sorted(found.items(), key=lambda item: item[0].casefold()))


def own_classes(kind: type, exported: list[Any]) -> list[type]:
    """The class, and those of its bases that are the product's and have no entry of their own."""
    listed = [base for other in kind.__mro__[1:] if other in exported for base in other.__mro__]
    ours = (base for base in kind.__mro__ if base.__module__.startswith("toruscast"))
    return [
        base
        for base in ours
        if base not in listed and base.__name__ != "Record" and base.__name__.isidentifier()
    ]


def members(kind: type, exported: list[Any]) -> dict[str, Any]:
    """The public methods and properties. An override without a docstring has its base's."""
    found: dict[str, Any] = {}
    for base in reversed(own_classes(kind, exported)):
        for name, member in vars(base).items():
            member = member.func if isinstance(member, cached_property) else member
            member = getattr(member, "__func__", getattr(member, "fget", member))
            if inspect.isfunction(member) and not name.startswith("_"):
                inherited = any(hasattr(other, name) for other in base.__mro__[1:])
                found |= {name: member} if member.__doc__ or not inherited else {}
    return found


@cache
def _syntax(thing: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def _fields(kind: type, exported: list[Any]) -> Iterator[str]:
    rows = {}
    for base in reversed(own_classes(kind, exported)):
        for line, after in pairwise([*_syntax(base).body, None]):
            if isinstance(line, ast.AnnAssign) and not (name := line.target.id).startswith("_"):
                text = ast.literal_eval(after.value) if isinstance(after, ast.Expr) else ""
                field = getattr(kind, "model_fields", {}).get(name)
                has_default = field and not (field.is_required() or field.default_factory)
                default = f"`{_plain(field.default)}`" if has_default else ""
                rows[name] = f"| `{name}` | {default} | {_cell(text)} |"
    if rows:
        yield "\n".join(["| Field | Default | Meaning |", "|---|---|---|", *rows.values()])


def _plain(value: Any) -> str:
    """A duration or a record as JSON, which is the shorter way to write it."""
    is_simple = value is None or isinstance(value, str | int | float)
    return repr(value) if is_simple else to_json(value).decode()


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def _call(name: str, function: Any) -> str:
    """As it is written in the source, without the annotations."""
    arguments = _syntax(function).args
    for argument in ast.walk(arguments):
        argument.annotation = None
    written = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(arguments))
    return f"```text\n{textwrap.fill(f'{name}({written})', 96, subsequent_indent='    ')}\n```"


def _prose(docstring: str | None) -> Iterator[str]:
    """A Google-style docstring as Markdown."""
    opening, *sections = _SECTION.split(inspect.cleandoc(docstring or ""))
    yield opening.strip()
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        body = textwrap.dedent(body).strip()
        if title.startswith("Example"):
            yield f"```pycon\n{body}\n```"
        elif title in ("Args", "Attributes"):
            entries = (entry.partition(":") for entry in re.split(r"\n(?=\S)", body))
            rows = [f"| `{name}` | {_cell(text)} |" for name, _, text in entries]
            heading = "Argument" if title == "Args" else "Attribute"
            yield "\n".join([f"| {heading} | Meaning |", "|---|---|", *rows])
        else:
            yield f"**{title}:** {body}"


def _entry(name: str, thing: Any, exported: list[Any]) -> Iterator[str]:
    yield f"## `{name}`"
    if inspect.isfunction(thing):
        yield _call(name, thing)
        yield from _prose(thing.__doc__)
    elif inspect.isclass(thing):
        start = vars(thing).get("__init__")
        if start and start.__code__.co_filename == inspect.getfile(thing):
            yield _call(name, start)
        yield from _prose(thing.__doc__)
        if base := next((each for each in thing.__mro__[1:] if each in exported), None):
            yield f"It has all that [`{base.__name__}`](#{base.__name__.lower()}) has."
        yield from _fields(thing, exported)
        for member, function in members(thing, exported).items():
            yield f"### `{name}.{member}`"
            if not isinstance(inspect.getattr_static(thing, member), property | cached_property):
                yield _call(member, function)
            yield from _prose(function.__doc__)
    else:
        kinds = (f"`{kind.__name__}`" for kind in thing.__origin__.__args__)
        yield f"For annotations: {' or '.join(kinds)}."


def page(title: str, package: str, besides: list[str]) -> str:
    """The Markdown of one page."""
    things = public(package, besides)
    contents = ", ".join(f"[`{name}`](#{name.lower().replace('.', '')})" for name in things)
    parts = [
        f"# {title}",
        f"These are the public names of `{package}`. `make reference` writes this page from\n"
        "their docstrings.",
        contents,
    ]
    for name, thing in things.items():
        parts += _entry(name, thing, list(things.values()))
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file, arguments in PAGES.items():
        (FOLDER / file).write_text(page(*arguments), encoding="utf-8")
