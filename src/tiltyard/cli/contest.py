"""The commands that host a contest, and the one that enters it."""

import os
import sys
import threading
from contextlib import nullcontext, redirect_stdout, suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from tiltyard.api.submitting import Client
from tiltyard.cli import display, options, terminal
from tiltyard.core.writing import writing
from tiltyard.results.records import to_json
from tiltyard.results.statistics import format_score

app = typer.Typer(no_args_is_help=True, help="Set up and manage a contest server.")

_Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The contest's folder.")]
_NewFolder = Annotated[
    Path, typer.Argument(metavar="DIR", help="A new or empty folder for the contest.")
]


def _file(text: str) -> object:
    return typer.Argument(metavar="FILE", help=text)


def _phase(default: str) -> object:
    return typer.Option(metavar="NAME", help=f"The phase. By default, {default}.")


def _commands() -> Any:
    return import_module("tiltyard.server.commands")  # Django is optional, and slow to import.


@app.command()
def init(
    folder: _NewFolder,
    track: options.Track,
    name: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="The contest's title. By default, the track's name."),
    ] = None,
) -> None:
    """Create a contest with one phase, which is open at once.

    This writes contest.toml, copies the track, and creates the secret seed and the database.
    It prints a one-time link with which the organiser sets a password.

    Example: `tiltyard contest init spring --track builder --name "Spring contest"`
    """
    with redirect_stdout(sys.stderr):
        link = _commands().init(folder, track, name)
    terminal.show_command("Start it", "serve", str(folder))
    terminal.show_text(f"Then set the organiser's password at this link, which works once:\n{link}")
    terminal.show_text("If you serve on another address or port, change the link to match.")


def serve(
    folder: _Folder,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="The network address to listen on.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="N", parser=options.whole_number, help="The port to listen on.")
    ] = 8000,
    workers: Annotated[
        int,
        typer.Option(
            metavar="N",
            parser=options.whole_number,
            help="How many episodes to play at once. With 0, only the website runs.",
        ),
    ] = 1,
) -> None:
    """Run a contest's website, and judge the submissions that arrive.

    The server reads contest.toml when it starts, so restart it after you edit that file.
    Only one server at a time can use a contest's folder.

    Example: `tiltyard serve spring --workers 2`
    """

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
    """Judge a contest's submissions in one more process, until it is stopped.

    Run it on the machine that has the contest's folder. With --ray, it plays the episodes on a
    Ray cluster. It takes up to --workers submissions at once: by default 1, or 4 with Ray.

    Example: `tiltyard contest work spring --workers 4`
    """
    stop = threading.Event()

    def watch_input() -> None:
        os.read(0, 1)
        stop.set()

    if until_input_closes:
        threading.Thread(target=watch_input, daemon=True).start()
    with suppress(SystemExit):
        _commands().work(folder, workers, ray, stop)


@app.command()
def add_team(
    folder: _Folder, name: Annotated[str, typer.Argument(metavar="NAME", help="The team's name.")]
) -> None:
    """Add a team without members, and print the token with which it submits.

    The token is all that is printed, and it cannot be shown again.

    Example: `tiltyard contest add-team spring "Team Red"`
    """
    typer.echo(_commands().add_team(folder, name))


@app.command()
def reset(
    folder: _Folder,
    user: Annotated[str, typer.Argument(metavar="USER", help="The user name.")] = "organiser",
) -> None:
    """Print a one-time link with which a user sets a new password.

    The link works for 14 days, and replaces any earlier link for that user.

    Example: `tiltyard contest reset spring organiser`
    """
    typer.echo(_commands().reset(folder, user))


@app.command()
def close(
    folder: _Folder, phase: Annotated[str | None, _phase("the first that accepts uploads")] = None
) -> None:
    """Close a phase now, so that it accepts no more uploads.

    This also ends late days and extensions, and it cannot be undone. Submissions that are
    already in the queue are still judged.

    Example: `tiltyard contest close spring --phase development`
    """
    terminal.show_text(f"The phase {_commands().close(folder, phase)} is closed.")


@app.command()
def archive(
    folder: _Folder,
    output_dir: options.OutputDir,
    phase: Annotated[str | None, _phase("the last that has closed")] = None,
    playback: Annotated[
        bool,
        typer.Option(help="Include playback of the ranked episodes. Each takes seconds to render."),
    ] = True,
    workers: options.Workers = None,
) -> None:
    """Write a closed phase as a static website that anyone can verify.

    The archive holds the leaderboard, the logs, and the track with its hidden tasks and seed.
    The output folder must be new or empty, and outside the contest's folder.

    Example: `tiltyard contest archive spring --output-dir spring-archive`
    """
    with terminal.progress_bar("Archiving") as progress:
        how = {"playback": playback, "workers": workers, "progress": progress}
        written = _commands().archive(folder, output_dir, phase, **how)
    display.show_archive(written)
    terminal.show_text(f"\nThe page is {output_dir / 'index.html'}")
    track = [f"--track={output_dir / written.track}"] * written.spec.rules.names_code
    check = ["verify", str(output_dir), f"--hash={written.track_hash}", *track]
    terminal.show_command("Anyone can check it", *check)


@app.command()
def roster(folder: _Folder, file: Annotated[Path, _file("The class list, as a CSV file.")]) -> None:
    """Enrol the students on a class list, and print a password link for each, as CSV.

    The list is an export from Canvas, Moodle or Gradescope, or any CSV file with the columns
    Name and Email. Run the command again to add students. It never removes any.

    Example: `tiltyard contest roster spring roster.csv > links.csv`
    """
    table, summary = _commands().roster(folder, file)
    typer.echo(table, nl=False)
    terminal.show_text(summary, stderr=True)


@app.command()
def extend(
    folder: _Folder,
    student: Annotated[
        str,
        typer.Argument(metavar="STUDENT", help="Their user name, full name, e-mail address or ID."),
    ],
    until: Annotated[
        str, typer.Option(metavar="TIME", help="The new deadline, with its time zone.")
    ],
    phase: Annotated[str | None, _phase("the first that has a deadline")] = None,
) -> None:
    """Give one student a later deadline.

    The student's late days then count from the new deadline. The server needs no restart.

    Example: `tiltyard contest extend spring student@example.edu --until 2027-04-08T23:59+02:00`
    """
    terminal.show_text(_commands().extend(folder, student, until, phase))


@app.command()
def grades(
    folder: _Folder,
    file: Annotated[Path, _file("The CSV file to write.")],
    phase: Annotated[str | None, _phase("the one that has a grading table")] = None,
    system: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help="canvas, moodle or gradescope. By default, the format of the roster.",
        ),
    ] = None,
    column: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help="The heading of the grade column. By default, the contest's name."
        ),
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write every student's grade to a CSV file that a gradebook can import.

    Each row also names the submission that counted, or says why the student has no score.

    Example: `tiltyard contest grades spring grades.csv --column "Lab 3"`
    """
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
    phase: Annotated[str | None, _phase("the last that has begun")] = None,
    workers: options.Workers = None,
) -> None:
    """Find teams whose ranked submissions act alike, and so may be copies.

    Similar play is a reason to read the code, and not proof of copying. The report, copies.html,
    shows hidden tasks, so do not give it to participants.

    Example: `tiltyard contest copies spring --output-dir copies`
    """
    with terminal.progress_bar("Comparing") as progress:
        found = _commands().copies(folder, output_dir, phase, workers=workers, progress=progress)
    display.show_copies(found, output_dir)


@app.command()
def backup(
    folder: _Folder,
    file: Annotated[Path, _file("The zip file to write, outside the contest's folder.")],
) -> None:
    """Back up a whole contest to one zip file, even while the server runs.

    An existing file of that name is replaced. The backup holds the secrets and the hidden
    tasks, so keep it private.

    Example: `tiltyard contest backup spring spring.zip`
    """
    _commands().backup(folder, file)
    terminal.show_written([file])


@app.command()
def restore(file: Annotated[Path, _file("The backup's zip file.")], folder: _NewFolder) -> None:
    """Restore a contest from a backup into a new folder.

    The contest uses SQLite, unless TILTYARD_DATABASE_URL names an empty PostgreSQL database.

    Example: `tiltyard contest restore spring.zip spring-restored`
    """
    _commands().restore(file, folder)
    terminal.show_command("Start it", "serve", str(folder))


def submit(
    package: Annotated[
        Path, typer.Argument(metavar="PACKAGE", help="The submission: a folder, zip or .tar.gz.")
    ],
    server: Annotated[str, typer.Option(metavar="URL", help="The contest's address.")],
    token: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Your team's token. By default, $TILTYARD_TOKEN."),
    ] = None,
    phase: Annotated[str | None, _phase("the first that accepts uploads")] = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait until it is judged, and print the result.")
    ] = False,
    receipt: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save the contest's signed receipt for the upload here."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Upload a submission to a contest server.

    You can create a token on the contest's Team page. The exit status is 0 if the upload is
    accepted, whatever its result, 2 if it is refused, and 3 if the server fails or cannot be
    reached.

    Example: `tiltyard submit my_agent --server https://contest.example --token TOKEN --wait`
    """
    client = Client(server, token)
    with writing(receipt.expanduser(), overwrite=False) if receipt else nullcontext() as unfinished:
        record = client.submit(package.expanduser(), phase)
        if unfinished:
            unfinished.write_bytes(to_json(record.get("receipt")))
    page = f"{client.address}/submissions/{record['id']}/"
    terminal.show_text(f"Submission {record['id']} was accepted: {page}", stderr=json)
    if wait:
        record = client.wait(record, lambda text: terminal.show_text(text, stderr=True))
    if json:
        terminal.show_json(record)
        return
    verdict = f"Its status is {record['status']}."
    if record["score"] is not None:
        bounds = " to ".join(map(format_score, record["interval"] or ()))
        verdict = f"It scored {format_score(record['score'])}" + f" (95%: {bounds})" * bool(bounds)
    terminal.show_text("\n".join(filter(None, (verdict, record["message"]))))
