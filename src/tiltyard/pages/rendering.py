"""Fills a template. Each page holds its own style and script, and may load no other."""

import base64
import hashlib
from functools import cache
from pathlib import Path

import jinja2
import msgspec
from markupsafe import Markup

from tiltyard.results.statistics import Interval, format_score

_FOLDER = Path(__file__).parent
_SCRIPTS = ("dom", "table", "chart", "blocks", "tree", "stage", "player", "game", "page")


def render(template: str, **values: object) -> bytes:
    """Return a page. All of the values stay text."""
    defaults = {"trail": (), "data": None, "is_served": False, "status": None}
    page = _environment().get_template(template).render(defaults | values)
    return page.encode(errors="backslashreplace")


def _range_text(interval: Interval) -> str:
    return " to ".join(map(format_score, interval))


def _script_json(value: object) -> Markup:
    # Only a `<` could end the script element or begin a comment, and it occurs only in strings.
    return Markup(msgspec.json.encode(value).replace(b"<", b"\\u003c").decode())


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"score": format_score, "range": _range_text, "count": "{:,}".format}
    environment.filters |= {"json": _script_json}
    style, *scripts = (
        (_FOLDER / "assets" / name).read_text(encoding="utf-8")
        for name in ("page.css", *(f"{name}.js" for name in _SCRIPTS))
    )
    script = "\n".join(['"use strict";', *scripts])
    # The browser runs the script of this hash, and no other.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals |= {"style": Markup(style), "script": Markup(script), "script_hash": digest}
    return environment
