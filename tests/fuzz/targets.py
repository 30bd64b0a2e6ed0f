"""Each parser of untrusted bytes may refuse them with its own error, and must do nothing else.

Fuzz one with atheris:  python tests/fuzz/targets.py log|wire|expression -max_total_time=300
"""

import gc
import inspect
import struct
import sys
import tempfile
import warnings
import zlib
from contextlib import suppress
from pathlib import Path

import gymnasium
import numpy as np
import zstandard

import tiltyard
from tiltyard import reward
from tiltyard.core.actions import action_checker
from tiltyard.judge.episode.log import LogError, LogFile, read_log
from tiltyard.judge.episode.replay import replay
from tiltyard.judge.policy.guest import protocol
from tiltyard.judge.policy.guest.wire import Decoder, WireError, encode
from tiltyard.worlds.builder.world import BuilderWorld

# Not the worlds, since Numba cannot compile instrumented code.
INSTRUMENTED = (
    "tiltyard.judge.",
    "tiltyard.reward.",
    "tiltyard.core.actions",
    "tiltyard.core.records",
)
BETWEEN_RECORDS = b"\xc1\xc1"
SPACES = gymnasium.spaces
CHECKERS = [
    action_checker(space)
    for space in (
        SPACES.Discrete(19),
        SPACES.Box(-1, 1, (2,)),
        SPACES.Dict(a=SPACES.MultiDiscrete([3, 3]), b=SPACES.Tuple([SPACES.MultiBinary(2)])),
        SPACES.Sequence(SPACES.Discrete(3)),
    )
]


def wire(data):
    with suppress(WireError):
        reply = Decoder(protocol.Reply)(data)
        for check in CHECKERS if isinstance(reply, protocol.Done) else ():
            with suppress(tiltyard.ActionError):
                encode(check(reply.action))


def log(data):
    """Replay the bytes as they are, and as records in frames with the right checksums."""
    frames = map(zstandard.compress, data.split(BETWEEN_RECORDS))
    framed = b"".join(struct.pack("<II", len(each), zlib.crc32(each)) + each for each in frames)
    for body in (data, framed):
        with suppress(LogError, tiltyard.InputError):
            return replay(LogFile("fuzzed.tlog", b"TILTYARD-LOG\1\0\0\0" + body))
    return None


def expression(data):
    try:
        parsed = reward.parse(data.decode(errors="surrogateescape"), rewards=BuilderWorld.rewards)
    except tiltyard.InputError:
        return
    repr(parsed)


def first_inputs(folder):
    """Return sound inputs for each target, from which a fuzzer finds its way sooner."""
    actions = [3, [0, 1], np.ones(2), {"a": np.arange(2), "b": [np.ones(2, bool)]}]
    logs = []
    for track, baseline in (("builder-oracle", "oracle"), ("builder", "random")):
        arguments = {"limit": 1, "workers": 0, "playback": False, "overwrite": True}
        result = tiltyard.evaluate(track=track, baseline=baseline, output_dir=folder, **arguments)
        header, records = read_log(folder / "output", result.episodes[0].log).open()
        logs.append(BETWEEN_RECORDS.join(map(encode, [header, *records])))
    return {
        "wire": [encode(protocol.Done(action)) for action in actions],
        "log": logs,
        "expression": [
            b"(3 - 2 * F1Change()).exp().cumsum().named('a') ** abs(-Steps() // 4)",
            b"where(Steps() > 1, maximum(Completion(), 1e3), F1Change().diff().clip(0, 1))",
        ],
    }


TARGETS = {"wire": wire, "log": log, "expression": expression}

if __name__ == "__main__":
    import atheris

    for function in filter(inspect.isfunction, gc.get_objects()):
        if (function.__module__ or "").startswith(
            INSTRUMENTED
        ) and "libm" not in function.__module__:
            atheris.instrument_func(function)
    program, name, *flags = sys.argv
    with tempfile.TemporaryDirectory() as scratch:
        corpus = Path(scratch, "corpus")
        corpus.mkdir()
        for number, data in enumerate(first_inputs(Path(scratch))[name]):
            (corpus / str(number)).write_bytes(data)
        warnings.simplefilter("error")
        atheris.Setup([program, *flags, str(corpus)], TARGETS[name])
        atheris.Fuzz()
