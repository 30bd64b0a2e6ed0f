"""A MkDocs hook that writes the site's command reference from the commands' own help."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import typer

from tiltyard.cli import app

MARK = "<!-- commands -->"


def on_page_markdown(markdown: str, **_: object) -> str:
    """Put the reference in the place of the mark."""
    if MARK not in markdown:
        return markdown
    return markdown.replace(MARK, "\n".join(_sections(typer.main.get_command(app), "tiltyard")))


def _sections(group: Any, prefix: str) -> Iterator[str]:
    for word, command in group.commands.items():
        name = f"{prefix} {word}"
        yield f"## {name}\n"
        if hasattr(command, "commands"):
            yield f"{_prose(command.help)}\n"
            yield from _sections(command, name)
            continue
        usage = " ".join(command.collect_usage_pieces(typer.Context(command)))
        yield f"```text\n{name} {usage}\n```\n\n{_prose(command.help)}\n"
        if rows := [_row(each) for each in command.params if not each.hidden]:
            yield "\n".join(["| Argument or option | Meaning |\n|---|---|", *rows, ""])
        if command.epilog:
            yield f"{_prose(command.epilog)}\n"


def _row(parameter: Any) -> str:
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.param_type_name == "argument":
        names = (parameter.metavar or names).upper()
    elif not parameter.is_flag:
        names += f" {parameter.metavar or parameter.type.name.upper()}"
    meaning = _prose(parameter.help)
    if parameter.required:
        meaning += " Required."
    elif parameter.default and parameter.show_default and not getattr(parameter, "is_flag", False):
        meaning += f" The default is `{parameter.default}`."
    return f"| `{names}` | {meaning} |"


def _prose(text: str | None) -> str:
    """Undo the escapes that are meant for the terminal, and mark flags as code."""
    plain = inspect.cleandoc(text or "").replace("\\[", "[").replace("\b\n", "")
    return re.sub(r"(?m)(^ {4}.*|`[^`]*`)|(--[a-z][a-z-]*)", lambda m: m[1] or f"`{m[2]}`", plain)
