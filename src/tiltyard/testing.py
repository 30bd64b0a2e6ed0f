"""The conformance suite: tests of what the judge relies on, which any world can inherit.

```python
class TestMyWorld(tiltyard.testing.WorldConformance):
    track = "my-track"  # A built-in name, or the path of a track file.
```

Run it with pytest, whose fixture `tmp_path` it uses.
"""

import math
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from tiltyard import api, reward
from tiltyard.core.actions import action_checker
from tiltyard.core.errors import ActionError, InputError
from tiltyard.core.match import NO_FORFEIT, Match
from tiltyard.core.track import load_track
from tiltyard.core.world import AnyWorld, Episode, world_label
from tiltyard.judge.policy.guest.spaces import describe, rebuild
from tiltyard.judge.policy.guest.wire import Decoder, encode
from tiltyard.results import Result

__all__ = ["WorldConformance"]

_DRAWS_PER_ACTION = 1000


class WorldConformance:
    """Tests a world's tasks, spaces, determinism and replay. Subclass it, and set `track`.

    Attributes:
        track: The track whose world and options are tested, with its default choices.
        steps: The most steps to take in an episode that is not played through the judge.
        baseline: The built-in policy to play through the judge. By default, it is the first.
    """

    track: ClassVar[str | Path]
    steps: ClassVar[int] = 300
    baseline: ClassVar[str | None] = None

    def test_a_seed_gives_one_task_that_survives_encoding(self) -> None:
        world = self._world()
        task = world.generate_task(1, "first")
        data = world.encode_task(task)
        assert data == world.encode_task(world.generate_task(1, "first"))
        assert data == world.encode_task(world.decode_task(data))
        info = world.describe_task(world.decode_task(data))
        assert info == world.describe_task(task)
        assert info.id == "first"
        assert 0 <= info.weight < math.inf

    def test_bytes_that_are_no_task_are_refused(self) -> None:
        world = self._world()
        for data in (b"", b"\xff\xfe", world.encode_task(world.generate_task(1, "first"))[:-1]):
            with _raises(InputError):
                world.decode_task(data)

    def test_observations_lie_in_their_space_and_cross_the_wire(self) -> None:
        world, (episode, steps) = self._world(), self._play()
        spaces = {seat: world.spaces(seat, self._choices()).observation for seat in world.seats}
        for space in spaces.values():
            sent = encode(describe(space))
            assert encode(describe(rebuild(Decoder(Any)(sent)))) == sent
        for _ in steps:
            for seat in episode.live:
                observation = episode.observe(seat)
                assert observation in spaces[seat]
                assert encode(Decoder(Any)(encode(observation))) == encode(observation)

    def test_the_same_actions_give_the_same_states_observed_or_not(self) -> None:
        (watched, watched_steps), (unwatched, unwatched_steps) = self._play(), self._play()
        digests = set()
        for step, _ in enumerate(zip(watched_steps, unwatched_steps, strict=True)):
            for seat in watched.live:
                watched.observe(seat)
            if step == 1:
                watched.picture()
                watched.panels(self._world().seats[0])
            assert watched.digest() == unwatched.digest()
            digests.add(watched.digest())
        assert len(digests) > 1, "the digest does not follow the state"
        for seat in self._world().seats:
            assert watched.outcome(seat) == unwatched.outcome(seat)

    def test_an_observation_does_not_change_later(self) -> None:
        episode, steps = self._play()
        observation = episode.observe(episode.live[0])
        before = encode(observation)
        for _ in steps:
            for seat in episode.live:
                episode.observe(seat)
        assert encode(observation) == before

    def test_seats_leave_for_good(self) -> None:
        world, (episode, steps) = self._world(), self._play()
        live = world.seats
        for _ in steps:
            assert episode.live == tuple(seat for seat in live if seat in episode.live)
            live = episode.live

    def test_all_seats_can_idle(self) -> None:
        first, second, untouched = (self._match() for _ in range(3))
        for match in (first, second):
            while match.acting and match.steps < self.steps:
                match.advance(list(map(match.idle_action, match.acting)))
        assert first.episode.digest() == second.episode.digest() != untouched.episode.digest()

    def test_nonsense_is_no_action(self) -> None:
        world = self._world()
        for seat in world.seats:
            check = action_checker(world.spaces(seat, self._choices()).action)
            for nonsense in (None, "left", math.nan, {"no such key": 0}):
                with _raises(ActionError):
                    check(nonsense)

    def test_rewards_outcomes_and_pictures_are_well_formed(self) -> None:
        world, (episode, steps) = self._world(), self._play()
        seat = world.seats[0]
        bound = reward.bind(world.default_reward())
        bound.before_reset(episode.state(seat))
        for _ in steps:
            assert math.isfinite(bound.extract(episode.state(seat), seat not in episode.live))
            if seat not in episode.live:
                break
        score, metrics = episode.outcome(seat)
        assert all(map(math.isfinite, (score, *metrics.values())))
        picture = episode.picture()
        assert (picture.dtype.name, picture.shape[2:]) == ("uint8", (3,))
        text = repr(bound.function)
        assert repr(reward.parse(text, rewards=world.rewards)) == text

    def test_panels_keep_their_titles_and_sizes(self) -> None:
        seat, (episode, steps) = self._world().seats[0], self._play()

        def layout() -> object:
            panels = episode.panels(seat)
            pictures = {
                name: (each.dtype.name, each.shape) for name, each in panels.pictures.items()
            }
            assert all(kind == "uint8" and shape[2:] == (3,) for kind, shape in pictures.values())
            return pictures, list(panels.texts), list(panels.charts)

        first = layout()
        for _ in steps:
            pass
        assert layout() == first

    def test_a_log_replays_in_a_fresh_process(self, tmp_path: Path) -> None:
        world = self._world()
        baseline = self.baseline or next(iter(world.baselines))
        opponent = baseline if len(world.seats) > 1 else None
        result = api.evaluate(
            track=self.track,
            baseline=baseline,
            opponent=opponent,
            limit=1,
            episodes=1,
            output_dir=tmp_path,
            workers=0,
            playback=False,
        )
        assert {episode.status for episode in result.episodes} == {"ok"}
        command = [sys.executable, "-m", "tiltyard", "verify", str(tmp_path), "--json"]
        command += ["--track", str(self.track), "--limit=1", "--episodes=1"]
        command += [f"--opponent={opponent}"] if opponent else []
        printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        assert msgspec.json.decode(printed, type=Result) == result

    def _world(self) -> AnyWorld:
        return load_track(self.track).world

    def _choices(self) -> dict[str, Any]:
        return load_track(self.track).choose({})

    def _match(self) -> Match[None]:
        world, choices = self._world(), self._choices()
        spaces = {seat: world.spaces(seat, choices) for seat in world.seats}
        match = Match[None](spaces, NO_FORFEIT, world_label(world))
        match.begin(world.start(world.generate_task(1, "first"), 2, dict.fromkeys(spaces, choices)))
        return match

    def _play(self) -> tuple[Episode, Iterator[None]]:
        """Return an episode, and a generator of random steps that yields before the first too."""
        match = self._match()
        for seed, spaces in enumerate(match.spaces.values()):
            spaces.action.seed(seed)

        def draw(seat: str) -> Any:
            for _ in range(_DRAWS_PER_ACTION):
                with suppress(ActionError):
                    return match.legal(seat, match.spaces[seat].action.sample())
            return match.idle_action(seat)

        def steps() -> Iterator[None]:
            yield
            while match.acting and match.steps < self.steps:
                match.advance(list(map(draw, match.acting)))
                yield

        return match.episode, steps()


@contextmanager
def _raises(kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kind:
        return
    raise AssertionError(f"expected {kind.__name__}")
