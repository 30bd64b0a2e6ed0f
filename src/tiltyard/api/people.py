"""Lets a person play a track in the browser. The judge treats that as an ordinary run."""

import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import msgspec

from tiltyard.api.judge import judging
from tiltyard.api.request import Request
from tiltyard.api.runs import judge_run
from tiltyard.core.errors import InputError
from tiltyard.core.files import legible
from tiltyard.core.schedule import list_tasks
from tiltyard.core.track import Track, load_track
from tiltyard.judge.episode.person import Move, Person, controls_of
from tiltyard.pages import loopback, reports
from tiltyard.pages.rendering import render
from tiltyard.results import Result
from tiltyard.results.statistics import format_score

_SUMMARY_SECONDS = 1.0


class _Session:
    """Answers the requests of a game's page."""

    def __init__(self, person: Person, track: Track) -> None:
        self.person, self._track, self.episodes = person, track, 0
        self.summary: list[str] = []
        self.summary_sent = threading.Event()

    def answer(self, request: loopback.Request) -> object:
        if (request.parts, request.body) == (("",), None):
            return render("game.html", track=self._track.name, is_served=True)
        if request.parts != ("turn",) or request.body is None:
            raise KeyError(request.parts)
        try:
            turn = self.person.exchange(msgspec.json.decode(request.body, type=Move))
        except msgspec.MsgspecError as error:
            raise InputError(f"not a move: {error}") from None
        if not turn:
            threading.Timer(0.2, self.summary_sent.set).start()  # Once this answer is on its way.
            return {"summary": self.summary}
        reel = reports.reel_of(turn.seat, "You", turn.opponent, 0) | {"steps": None}
        return msgspec.structs.asdict(turn) | {"episodes": self.episodes, "reel": reel}


def play(request: Request, name: str, port: int, announce: Callable[[str], None]) -> Result:
    """Serve a game, call `announce` with its address, and return the result of its episodes."""
    assert request.track
    _require_playable(track := load_track(request.track), request)
    session = _Session(Person(name), track)

    def progress(done: int, total: int) -> None:
        session.episodes = total

    with loopback.listening(session.answer, port) as address:
        session.person.on_first_turn = lambda: announce(address)
        request = replace(request, policy=session.person, progress=progress, playback=False)
        try:
            with judging(request) as batch:
                result = judge_run(batch, request)
            session.summary = _summary(result, request)
        finally:
            session.summary = session.summary or ["The game has stopped. The terminal shows why."]
            session.person.leave()
        session.summary_sent.wait(_SUMMARY_SECONDS)
    return result


def _require_playable(track: Track, request: Request) -> None:
    world, choices = track.world, track.choose(request.options or {})
    (task, *_), seat = (
        list_tasks(track, msgspec.structs.replace(request.overrides, limit=1), 0),
        world.seats[0],
    )
    with closing(world.start(task, 0, dict.fromkeys(world.seats, choices))) as episode:
        controls_of(episode, seat, world.spaces(seat, choices).action, f"the track {track.name}")


def _summary(result: Result, request: Request) -> list[str]:
    lines = [
        f"Episode {number}: "
        + ("you gave up, and so scored " if each.status == "resigned" else "you scored ")
        + format_score(each.score)
        for number, each in enumerate(result.episodes, 1)
    ]
    return [*lines, f"It is saved. To watch it, run: tiltyard view {legible(request.output_dir)}"]
