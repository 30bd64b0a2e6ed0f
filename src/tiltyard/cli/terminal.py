"""Prints to a terminal. Markup and control codes from a user or a policy are escaped."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from datetime import timedelta
from pathlib import Path
from time import perf_counter

import typer
from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tiltyard.core.progress import Progress
from tiltyard.results.records import to_json

_ESTIMATE_AFTER_JOBS, _ESTIMATE_AFTER_SECONDS = 4, 10


def _plain(console: Console, text: str, style: str = "") -> Text:
    """Return text without markup, in which a terminal's control codes are spelt out."""
    safe = (char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
    encodable = "".join(safe).encode(console.encoding, "backslashreplace")
    return Text(encodable.decode(console.encoding), style)


def show_text(text: str, style: str = "", *, stderr: bool = False) -> None:
    """Print text without wrapping it, so that paths and commands can be copied."""
    console = Console(stderr=stderr)
    console.print(_plain(console, text, style), soft_wrap=True)


def show_json(record: object) -> None:
    """Print a record, and nothing else."""
    typer.echo(to_json(record), nl=False)


def show_table(rows: Iterable[Sequence[str]], heading: Sequence[str] = ()) -> None:
    """Print rows. Without a heading, the first column names the others."""
    console = Console()
    table = Table(
        *heading, box=None, show_header=bool(heading), padding=(0, 3, 0, 0), pad_edge=False
    )
    for row in rows:
        table.add_row(*(_plain(console, cell.replace("\n", "\\n")) for cell in row))
    for number, column in enumerate(table.columns):
        column.overflow, column.style = "fold", "" if heading or number else "bold"
    console.print(table)


def show_written(paths: Iterable[Path]) -> None:
    """Print what a command has written."""
    show_text(f"Wrote {' and '.join(map(str, paths))}")


def show_command(purpose: str, *arguments: str) -> None:
    """Print a command to copy."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    show_text(f"{purpose} with: tiltyard {join(arguments)}")


@contextmanager
def progress_bar(verb: str) -> Iterator[Progress]:
    """Show a bar on standard error, if that is a terminal. What a world prints goes there too."""
    console = Console(stderr=True)
    columns = (verb, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn())
    with (
        redirect_stdout(sys.stderr),
        bars.Progress(
            *columns, console=console, transient=True, disable=not console.is_terminal
        ) as bar,
    ):
        task = bar.add_task(verb, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def with_estimate(progress: Progress, jobs: str) -> Progress:
    """Wrap `progress` to print the number of jobs, and later an estimate of the time left."""
    began, is_due = 0.0, True

    def report(done: int, total: int) -> None:
        nonlocal began, is_due
        progress(done, total)
        spent = perf_counter() - began
        if not done:
            began = perf_counter()
            show_text(f"Playing {total:,} {jobs}.", stderr=True)
        elif is_due and _ESTIMATE_AFTER_JOBS <= done < total and spent > _ESTIMATE_AFTER_SECONDS:
            is_due, left = False, timedelta(seconds=round(spent / done * (total - done)))
            show_text(f"After {done:,}, the rest should take about {left}.", stderr=True)

    return report
