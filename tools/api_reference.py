"""A MkDocs hook that writes the site's API reference.

It takes the names from the list of what is promised, so the reference shows nothing private.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

SURFACE = (Path(__file__).parents[1] / "tests/promises/surface.txt").read_text()


def on_page_markdown(markdown: str, **_: object) -> str:
    """Put the reference of a module in the place of each `<!-- api: MODULE -->`."""
    return re.sub(r"<!-- api: (\S+) -->", lambda mark: "\n".join(_module(mark[1])), markdown)


def _module(module: str) -> Iterator[str]:
    yield _entry(module, members=False, show_root_full_path=True)
    for name, original in _names_in(module).items():
        if original:
            yield f"`{name}` is the same as [`{original}`][{original}].\n"
    for name, original in _names_in(module).items():
        if not original:
            members = [each for each in _names_in(f"{module}.{name}") if each[0] != "_"]
            # A result's docstring describes all its fields.
            is_result = module == "tiltyard.results"
            yield _entry(
                f"{module}.{name}",
                heading_level=3,
                members=members or False,
                show_if_no_docstring=not is_result,
            )


def _names_in(owner: str) -> dict[str, str]:
    """Return the names directly in a module or a class, each with the name that it repeats."""
    return dict(re.findall(rf"(?m)^{re.escape(owner)}\.(\w+)(?![\w.])(?: is (\S+))?", SURFACE))


def _entry(name: str, **options: object) -> str:
    return f"::: {name}\n    options: {json.dumps(options)}\n"
