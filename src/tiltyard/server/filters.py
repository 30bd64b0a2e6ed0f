"""What the templates can use."""

import datetime as dt
from typing import Any

from django import template
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

from tiltyard.results.statistics import format_score
from tiltyard.server.startup import current

register = template.Library()
_markdown = MarkdownIt("commonmark", {"html": False}).enable("table")


def contest(request: HttpRequest) -> dict[str, Any]:
    """Give each page the contest's settings."""
    return {"contest": current().config}


@register.filter
def score(value: float | None, phase: Any) -> str:
    """Return a phase's score or rating with the digits that people compare."""
    return "" if value is None else f"{value:.0f}" if phase.is_ladder else format_score(value)


@register.filter
def interval(bounds: tuple[float, float] | None, phase: Any) -> str:
    """Return an interval in words."""
    return " to ".join(score(each, phase) for each in bounds or ())


@register.filter
def when(time: dt.datetime) -> SafeString:
    """Return a time in UTC, which the page's script shows in the visitor's zone."""
    time = time.astimezone(dt.UTC)
    return format_html(
        '<time datetime="{}">{}</time>',
        time.isoformat(timespec="seconds"),
        f"{time:%Y-%m-%d %H:%M} UTC",
    )


@register.filter
def markdown(text: str) -> SafeString:
    """Return Markdown as HTML. Any HTML within it stays text."""
    return SafeString(_markdown.render(text))
