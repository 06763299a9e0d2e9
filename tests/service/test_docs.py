"""The examples in the README and docs run as written, and their links lead somewhere."""

import doctest
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import toruscast
from docs import make_reference as reference

ROOT = Path(__file__).parents[2]
SERVICE = "http://127.0.0.1:8000"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# Any refusal stops a script, though the docs' own curl lines would carry on.
RUNNERS = {
    "python": ([sys.executable, "-c"], ""),
    "bash": (["bash", "-euo", "pipefail", "-c"], 'curl() { command curl --fail "$@"; }\n'),
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    ("page", "language"),
    [(page, language) for page in PAGES for language in RUNNERS if blocks(page, language)],
    ids=lambda value: getattr(value, "name", value),
)
def test_examples_run(stack, tmp_path, page, language):
    command, preamble = RUNNERS[language]
    script = "\n".join(blocks(page, language)).replace(SERVICE, stack.url)
    (tmp_path / ".venv").symlink_to(sys.prefix)
    environment = os.environ | {"PATH": f"{sys.prefix}/bin{os.pathsep}{os.environ['PATH']}"}
    finished = subprocess.run(
        [*command, preamble + script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert finished.returncode == 0, finished.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def documented():
    """Every public function, class, method and property, by name."""
    found = {}
    for _, package, besides in reference.PAGES.values():
        things = reference.public(package, besides)
        for name, thing in things.items():
            if inspect.isfunction(thing) or inspect.isclass(thing):
                found[name] = thing
            if inspect.isclass(thing):
                members = reference.members(thing, list(things.values()))
                found |= {f"{name}.{member}": each for member, each in members.items()}
    return found


DOCUMENTED = documented()


def test_every_public_name_has_a_docstring():
    assert [name for name, thing in DOCUMENTED.items() if not thing.__doc__] == []


@pytest.mark.parametrize(
    "name", [name for name, thing in DOCUMENTED.items() if ">>>" in (thing.__doc__ or "")]
)
def test_examples_in_docstrings_run(name, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    thing = DOCUMENTED[name]
    text, names = thing.__doc__, vars(inspect.getmodule(thing)) | {"np": np, "toruscast": toruscast}
    if SERVICE in text:
        text = text.replace(SERVICE, request.getfixturevalue("stack").url)
    example = doctest.DocTestParser().get_doctest(text, names, name, None, None)
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize("file", reference.PAGES)
def test_the_reference_is_current(file):
    written = (reference.FOLDER / file).read_text(encoding="utf-8")
    assert written == reference.page(*reference.PAGES[file]), "Run `make reference`."
