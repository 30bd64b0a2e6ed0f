"""What the commands print. Text that came from a user or a policy stays text."""

import os
import shlex
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tiltyard.api.progress import Progress
from tiltyard.results import Rescoring, Result

_MAX_PROBLEMS_SHOWN = 20


def _plain(console: Console, text: str, style: str = "") -> Text:
    """Return text without markup, in which a terminal's control codes are spelt out."""
    safe = (char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
    encodable = "".join(safe).encode(console.encoding, "backslashreplace")
    return Text(encodable.decode(console.encoding), style)


def show_text(text: str, style: str = "", *, stderr: bool = False) -> None:
    """Print text without wrapping it, so that paths and commands can be copied."""
    console = Console(stderr=stderr)
    console.print(_plain(console, text, style), soft_wrap=True)


def show_error(message: str) -> None:
    """Print why a command has failed."""
    show_text(f"error: {message}", "red", stderr=True)


@contextmanager
def progress_bar(verb: str) -> Iterator[Progress]:
    """Show a bar on standard error, if that is a terminal."""
    console = Console(stderr=True)
    columns = (verb, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn())
    with bars.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(verb, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def show_table(rows: Iterable[tuple[str, str]]) -> None:
    """Print names beside their values."""
    console = Console()
    table = Table.grid(padding=(0, 3))
    table.add_column(style="bold", overflow="fold")
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*(_plain(console, cell.replace("\n", "\\n")) for cell in row))
    console.print(table)


def show_result(result: Result) -> None:
    """Print the summary table of a run."""
    statuses = Counter(episode.status for episode in result.episodes)
    inexact = sum(episode.inexact for episode in result.episodes)
    rows = {
        "Track": result.rules and result.rules.track,
        "Submission": result.submission and f"{result.submission.name} ({result.submission.kind})",
        "Opponent": result.opponent and result.opponent.name,
        "Tasks": result.tasks and f"{result.tasks.count:,} ({result.tasks.source or 'generated'})",
        "Episodes": ", ".join(f"{count:,} {status}" for status, count in statuses.most_common()),
        "Sandbox": result.isolation,
        "Replay": f"inexact in {inexact:,} episodes" if inexact else "verified",
        "Score": f"{result.score:.4f}",
        **{f"  {name}": f"{value:.4f}" for name, value in result.metrics.items()},
    }
    show_table((name, value) for name, value in rows.items() if value)


def show_first_failure(result: Result) -> None:
    """Print why the first failed episode failed."""
    for episode in result.episodes:
        if episode.status != "ok":
            heading = f"First failure: {episode.status} at step {episode.steps} of {episode.log}"
            show_text(f"\n{heading}\n{episode.message}", "yellow")
            return


def show_scope(result: Result, *, against_track: bool) -> None:
    """Print what a verification has not shown."""
    if not result.verified:
        show_text(
            "\nThe logs come from other versions or another platform, and drifted. The score "
            "above is this replay's, and replaces the recorded one.",
            "yellow",
        )
    if not against_track:
        show_text("\nPass --track to check also that these are a track's rules and tasks.", "dim")


def show_problems(problems: Sequence[str]) -> None:
    """Print what a verification has found wrong."""
    lines = [f"  {problem}" for problem in problems[:_MAX_PROBLEMS_SHOWN]]
    if len(problems) > len(lines):
        lines.append(f"  and {len(problems) - len(lines):,} more, which --json lists")
    show_text("\n".join(["Verification failed:", *lines]), "red", stderr=True)


def show_rescoring(rescoring: Rescoring) -> None:
    """Print the summary table of a rescoring."""
    totals = [episode.total for episode in rescoring.episodes]
    show_table(
        [
            ("Reward", rescoring.reward[:1000]),
            ("Episodes", f"{len(totals):,}"),
            ("Range", f"{min(totals):.4f} to {max(totals):.4f}"),
            ("Mean total", f"{rescoring.mean:.4f}"),
            *((f"  {name}", f"{value:.4f}") for name, value in rescoring.terms.items()),
        ]
    )


def show_next_steps(arguments: Sequence[str], *, title: str) -> None:
    """Print a command to copy."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    show_text(f"\n{title} with: tiltyard {join(arguments)}")
