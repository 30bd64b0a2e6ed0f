"""Plays someone else's environment at random, to find out whether it repeats itself."""

import hashlib
import traceback
from collections.abc import Callable
from contextlib import closing
from typing import Any

from tiltyard.core.actions import action_checker
from tiltyard.core.errors import InputError
from tiltyard.core.world import AnyWorld, ForeignWorld
from tiltyard.judge.guest.spaces import describe

TRIAL_STEPS = 1000
_DRAWS_PER_ACTION = 20


def require_deterministic(
    world: ForeignWorld[Any, Any], task: bytes, elsewhere: Callable[[], bytes]
) -> None:
    """Raise `InputError` unless two trials here and one in another process agree."""
    try:
        for seat in world.seats:
            describe(world.spaces(seat, {}).observation)
    except TypeError as error:
        raise InputError(
            f"{world.label}: {error}. Wrap it in one of Gymnasium's plain spaces"
        ) from None
    try:
        first, second = trial_digest(world, task), trial_digest(world, task)
    except InputError:
        raise
    except Exception:
        cause = traceback.format_exc(limit=-2).rstrip()
        raise InputError(f"{world.label} fails in a trial with random actions:\n{cause}") from None
    if first != second or first != elsewhere():
        where = "when played again" if first != second else "in another process"
        raise InputError(
            f"{world.label} is not deterministic: one seed and the same actions give other "
            f"observations or rewards {where}. Draw all of its randomness from the seed of reset"
        )


def trial_digest(world: AnyWorld, task: bytes) -> bytes:
    """Return one digest of all states of an episode, under a fixed seed and fixed actions."""
    spaces = {seat: world.spaces(seat, {}).action for seat in world.seats}
    checkers = {seat: action_checker(space) for seat, space in spaces.items()}
    for seed, space in enumerate(spaces.values()):
        space.seed(seed)
    choices: dict[str, Any] = {seat: {} for seat in spaces}
    with closing(world.start(world.decode_task(task), 2**64 - 1, choices)) as episode:

        def draw(seat: str) -> Any:
            for _ in range(_DRAWS_PER_ACTION):
                if not episode.refusal(seat, action := checkers[seat](spaces[seat].sample())):
                    return action
            return episode.idle_action(seat)

        states = hashlib.sha256(episode.digest())
        for _ in range(TRIAL_STEPS):
            if not episode.live:
                break
            episode.step({seat: draw(seat) for seat in episode.to_move})
            states.update(episode.digest())
    return states.digest()
