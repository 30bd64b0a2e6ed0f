"""The commands that host a contest, and the one that enters it."""

import os
import sys
import threading
from contextlib import nullcontext, redirect_stdout, suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from tiltyard.api.replays import writing
from tiltyard.api.submitting import Client
from tiltyard.cli import display, options, terminal
from tiltyard.results.records import to_json
from tiltyard.results.statistics import format_score

app = typer.Typer(no_args_is_help=True, help="Set up and run a live contest.")

_Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The contest's folder.")]
_File = Annotated[Path, typer.Argument(metavar="FILE")]
_Phase = Annotated[
    str | None, typer.Option(metavar="NAME", help="By default, the one that is open.")
]


def _commands() -> Any:
    return import_module("tiltyard.server.commands")  # Django is optional, and slow to import.


@app.command()
def init(
    folder: _Folder,
    track: options.Track,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="The contest's title.")] = None,
) -> None:
    """Make a contest with one phase that is open now."""
    with redirect_stdout(sys.stderr):
        link = _commands().init(folder, track, name)
    terminal.show_command("Start it", "serve", str(folder))
    terminal.show_text(f"Then set the organiser's password at this link, which works once:\n{link}")
    terminal.show_text("If you serve on another address or port, put that into the link.")


def serve(
    folder: _Folder,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", parser=options.whole_number)] = 8000,
    workers: Annotated[
        int, typer.Option(metavar="N", parser=options.whole_number, help="Episodes at once, or 0.")
    ] = 1,
) -> None:
    """Run a contest's site and its judge."""

    def announce(address: str) -> None:
        terminal.show_text(f"The contest is at {address}\nPress Ctrl-C to stop.")

    with suppress(SystemExit):
        _commands().serve(folder, host, port, workers, announce)


@app.command()
def work(
    folder: _Folder,
    workers: options.Workers = None,
    ray: options.Ray = None,
    until_input_closes: Annotated[bool, typer.Option("--until-input-closes", hidden=True)] = False,
) -> None:
    """Add workers to a contest, on this machine or through Ray."""
    stop = threading.Event()

    def watch_input() -> None:
        os.read(0, 1)
        stop.set()

    if until_input_closes:
        threading.Thread(target=watch_input, daemon=True).start()
    with suppress(SystemExit):
        _commands().work(folder, workers, ray, stop)


@app.command()
def add_team(folder: _Folder, name: Annotated[str, typer.Argument(metavar="NAME")]) -> None:
    """Add a team, and print its token."""
    typer.echo(_commands().add_team(folder, name))


@app.command()
def reset(
    folder: _Folder, user: Annotated[str, typer.Argument(metavar="USER")] = "organiser"
) -> None:
    """Print a link by which a user sets a new password."""
    typer.echo(_commands().reset(folder, user))


@app.command()
def close(folder: _Folder, phase: _Phase = None) -> None:
    """End a phase now, also for late uploads. What is queued is still judged."""
    terminal.show_text(f"The phase {_commands().close(folder, phase)} is closed.")


@app.command()
def archive(
    folder: _Folder,
    output_dir: options.OutputDir,
    phase: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, the last that has closed.")
    ] = None,
    playback: Annotated[
        bool, typer.Option(help="Let the ranked episodes play. Each takes seconds to draw.")
    ] = True,
    workers: options.Workers = None,
) -> None:
    """Write a closed phase as a static site, which anyone can verify."""
    with terminal.progress_bar("Archiving") as progress:
        how = {"playback": playback, "workers": workers, "progress": progress}
        written = _commands().archive(folder, output_dir, phase, **how)
    display.show_archive(written)
    terminal.show_text(f"\nThe page is {output_dir / 'index.html'}")
    track = [f"--track={output_dir / written.track}"] * written.spec.rules.names_code
    check = ["verify", str(output_dir), f"--hash={written.track_hash}", *track]
    terminal.show_command("Anyone can check it", *check)


@app.command()
def roster(folder: _Folder, file: _File) -> None:
    """Enrol the students of a CSV file from Canvas, Moodle or Gradescope, and print their links."""
    table, summary = _commands().roster(folder, file)
    typer.echo(table, nl=False)
    terminal.show_text(summary, stderr=True)


@app.command()
def extend(
    folder: _Folder,
    student: Annotated[str, typer.Argument(metavar="STUDENT", help="A name, address or ID.")],
    until: Annotated[str, typer.Option(metavar="TIME", help="As in 2027-04-05T23:59+02:00.")],
    phase: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, the first with a deadline.")
    ] = None,
) -> None:
    """Give one student a later deadline."""
    terminal.show_text(_commands().extend(folder, student, until, phase))


@app.command()
def grades(
    folder: _Folder,
    file: _File,
    phase: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, the one that is graded.")
    ] = None,
    system: Annotated[
        str | None,
        typer.Option(
            "--format", metavar="canvas|moodle|gradescope", help="By default, the roster's."
        ),
    ] = None,
    column: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="The assignment. By default, the contest's name."),
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write every student's grade to a CSV file that a gradebook imports."""
    found = _commands().grades(
        folder, file, phase, system=system, column=column, overwrite=overwrite
    )
    rows = (
        (each.person.name, "" if each.points is None else f"{each.points:g}", each.reason)
        for each in found
    )
    terminal.show_table(rows, ("Student", "Grade", "Reason"))
    terminal.show_written([file])


@app.command()
def copies(
    folder: _Folder,
    output_dir: options.OutputDir,
    phase: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, the latest that has begun.")
    ] = None,
    workers: options.Workers = None,
) -> None:
    """Find the teams whose ranked submissions act alike. It is a hint, and no verdict."""
    with terminal.progress_bar("Comparing") as progress:
        found = _commands().copies(folder, output_dir, phase, workers=workers, progress=progress)
    display.show_copies(found, output_dir)


@app.command()
def backup(folder: _Folder, file: _File) -> None:
    """Write the whole contest to a file. The server may be running."""
    _commands().backup(folder, file)
    terminal.show_written([file])


@app.command()
def restore(file: _File, folder: _Folder) -> None:
    """Make a contest in a new folder from a backup."""
    _commands().restore(file, folder)
    terminal.show_command("Start it", "serve", str(folder))


def submit(
    package: Annotated[Path, typer.Argument(metavar="PACKAGE", help="A folder, zip or .tar.gz.")],
    server: Annotated[str, typer.Option(metavar="URL", help="The contest's address.")],
    token: Annotated[
        str | None, typer.Option(metavar="T", help="By default, $TILTYARD_TOKEN.")
    ] = None,
    phase: _Phase = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the verdict.")] = False,
    receipt: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the upload's receipt in this file.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Upload a submission to a contest."""
    client = Client(server, token)
    with writing(receipt.expanduser(), overwrite=False) if receipt else nullcontext() as unfinished:
        record = client.submit(package.expanduser(), phase)
        if unfinished:
            unfinished.write_bytes(to_json(record.get("receipt")))
    page = f"{client.address}/submissions/{record['id']}/"
    terminal.show_text(f"Submission {record['id']} is accepted: {page}", stderr=json)
    if wait:
        record = client.wait(record, lambda text: terminal.show_text(text, stderr=True))
    if json:
        terminal.show_json(record)
        return
    verdict = f"It is {record['status']}."
    if record["score"] is not None:
        bounds = " to ".join(map(format_score, record["interval"] or ()))
        verdict = f"It scored {format_score(record['score'])}" + f" (95%: {bounds})" * bool(bounds)
    terminal.show_text("\n".join(filter(None, (verdict, record["message"]))))
