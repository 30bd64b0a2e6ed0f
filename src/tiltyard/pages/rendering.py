"""Fills a template. A page holds its own style and script, unless a server gives that."""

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
    defaults = {
        "trail": (),
        "data": None,
        "is_served": False,
        "status": None,
        "script_address": None,
    }
    page = _environment().get_template(template).render(defaults | values)
    return page.encode(errors="backslashreplace")


def style() -> str:
    """Return the style of all pages."""
    return (_FOLDER / "assets/page.css").read_text(encoding="utf-8")


def script() -> str:
    """Return the script of all pages."""
    parts = ((_FOLDER / f"assets/{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
    return "\n".join(['"use strict";', *parts])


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
    # The browser runs the script of this hash, and no other.
    digest = base64.b64encode(hashlib.sha256(script().encode()).digest()).decode()
    environment.globals |= {
        "style": Markup(style()),
        "script": Markup(script()),
        "script_hash": digest,
    }
    return environment
