"""The sensors' noise. It is a function of the episode's key and the time, so it has no state."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from tiltyard.worlds.trifinger.portable.figures import CUBE_HALF_SIZE, NUM_JOINTS, Floats

# The velocity noise is the angle noise divided by this time.
_SPEED_SECONDS = 0.1


def noisy_joints(fields: Mapping[str, Any]) -> tuple[Floats, Floats]:
    """Return the joints' angles and speeds as the encoders report them."""
    noise = _normal(fields["noise_key"], b"joints", fields["time_index"], 2 * NUM_JOINTS)
    noise *= fields["joint_noise"][..., None]
    return (
        fields["joint_positions"] + noise[..., :NUM_JOINTS],
        fields["joint_velocities"] + noise[..., NUM_JOINTS:] / _SPEED_SECONDS,
    )


def noisy_cube(fields: Mapping[str, Any]) -> tuple[Floats, Floats]:
    """Return the cube's position and orientation as the camera reports them in its last frame."""
    noise = _normal(fields["noise_key"], b"camera", fields["seen_frame"], 7)
    noise *= fields["camera_noise"][..., None]
    # This turns the cube so that its sides move about as far as its centre does.
    quaternion = fields["seen_orientation"] + noise[..., 3:] / (2 * CUBE_HALF_SIZE)
    length = np.sqrt((quaternion * quaternion).sum(axis=-1, keepdims=True))
    return fields["seen_position"] + noise[..., :3], quaternion / length


def _normal(keys: Any, sensor: bytes, moments: Any, count: int) -> Floats:
    """Return sums of twelve uniform numbers, which are nearly normal and the same on any machine.

    They come from a cryptographic hash, so that a policy cannot predict them from earlier noise.
    """
    rows = zip(keys.reshape(moments.size, -1), moments.ravel().tolist(), strict=True)
    seeds = (key.tobytes() + sensor + moment.to_bytes(4, "little") for key, moment in rows)
    data = b"".join(hashlib.shake_128(seed).digest(24 * count) for seed in seeds)
    uniform = np.frombuffer(data, "<u2").reshape(*moments.shape, count, 12)
    return np.asarray((uniform.sum(axis=-1) + 6) / 2**16 - 6)
