"""One episode, as the judge and the single environment run it."""

import hashlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tiltyard.core.scenes import Scene
from tiltyard.core.world import SEAT, BulkEpisode, Outcome, Panels
from tiltyard.worlds.trifinger.actions import idle_action, new_commands, write_commands
from tiltyard.worlds.trifinger.bullet_simulator import BulletSimulator
from tiltyard.worlds.trifinger.engine.layout import CAMERA_PERIOD, CUBE
from tiltyard.worlds.trifinger.mujoco_simulator import MujocoSimulator
from tiltyard.worlds.trifinger.observations import observe
from tiltyard.worlds.trifinger.options import Engine, Options
from tiltyard.worlds.trifinger.pictures import Image, best_picture, draw_path
from tiltyard.worlds.trifinger.portable.figures import Floats
from tiltyard.worlds.trifinger.simulator import Simulator
from tiltyard.worlds.trifinger.skills import SKILLS
from tiltyard.worlds.trifinger.state import State, arrays_of
from tiltyard.worlds.trifinger.trajectories import Trajectory


def simulator_type(engine: Engine) -> type[Simulator]:
    """Return the class that runs an engine."""
    return MujocoSimulator if engine == "mujoco" else BulletSimulator


def in_millimetres(position: Any) -> str:
    """Format a position, given in metres, for display."""
    return "({}, {}, {}) mm".format(*(round(1000 * each) for each in position))


def goal_text(goal: Any) -> str:
    """Format a goal of any skill for display."""
    if len(goal) % 3:
        quaternion = ", ".join(f"{part:.2f}" for part in goal[3:])
        return f"{in_millimetres(goal[:3])}, turned by the quaternion ({quaternion})"
    return ", ".join(map(in_millimetres, np.reshape(goal, (-1, 3))))


def metrics_of(options: Options, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Return the mean errors so far and, if it is reported, the current `success`."""
    ticks = np.maximum(arrays["time_index"], 1)
    metrics = {name: arrays[f"total_{name}"] / ticks for name in SKILLS[options.skill].errors}
    return metrics | {"success": arrays["is_success"] * 1.0} if options.has_success else metrics


class TriFingerEpisode(BulkEpisode):
    """A reusable episode. Call `restart` before the first step, and again for each trajectory."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.simulator = simulator_type(options.engine)(options)
        self.trajectory: Trajectory = ()
        self._state = State(self.simulator.records, 0)
        self._command = new_commands(options.action_type, 1)

    def restart(self, trajectory: Trajectory, random: np.random.Generator) -> None:
        """Begin an episode on a trajectory."""
        self.trajectory = trajectory
        self.simulator.restart(0, trajectory, random)

    def advance(self, action: Any) -> None:
        """Take a checked action."""
        write_commands(self.options.action_type, action, self._command)
        self.simulator.advance(self._command)

    @property
    def time_index(self) -> int:
        """The milliseconds that have passed."""
        return int(self._state.time_index)

    @property
    def history(self) -> Floats:
        """The snapshots so far: of the start, and of every 100th millisecond."""
        return self.simulator.histories[0, : self.time_index // CAMERA_PERIOD + 1]

    @property
    def live(self) -> tuple[str, ...]:
        return () if self.truncated(SEAT) else (SEAT,)

    def idle_action(self, seat: str) -> Any:
        return idle_action(self.options.action_type)

    def step(self, actions: Mapping[str, Any]) -> None:
        self.advance(actions[SEAT])

    def step_many(self, actions: Any) -> int:
        count = len(actions["torque"] if isinstance(actions, Mapping) else actions)
        commands = new_commands(self.options.action_type, count)
        write_commands(self.options.action_type, actions, commands)
        return self.simulator.advance(commands)

    def observe(self, seat: str) -> dict[str, Any]:
        return observe(self.options, arrays_of(self._state))

    def state(self, seat: str) -> State:
        return self._state

    def truncated(self, seat: str) -> bool:
        return self.time_index == self.options.episode_length

    def digest(self) -> bytes:
        numbers = np.append(arrays_of(self._state)["snapshot"], self._state.total_reward)
        return hashlib.blake2b(numbers.astype("<f8").tobytes(), digest_size=8).digest()

    def outcome(self, seat: str) -> Outcome:
        metrics = metrics_of(self.options, arrays_of(self._state))
        return Outcome(
            self._state.total_reward, {key: float(each) for key, each in metrics.items()}
        )

    def picture(self) -> Image:
        return best_picture(self._state)

    def panels(self, seat: str) -> Panels:
        state, options = self._state, self.options
        pictures = {"The robot": self.picture()}
        errors = {name: getattr(state, name) for name in SKILLS[options.skill].errors}
        angle = errors.pop("angle", None)
        distances = {name.removesuffix("_distance"): 1000 * each for name, each in errors.items()}
        charts = {"Distance to the goal (mm)": distances}
        if angle is not None:
            charts["Angle to the goal (degrees)"] = {"angle": math.degrees(angle)}
        if options.skill == "reach":
            now = f"The tips are at {goal_text(state.fingertips.ravel())}."
        else:
            now = f"The cube is at {in_millimetres(state.cube_position)}."
            path = np.vstack((self.history[:, CUBE][:, :3], state.cube_position))
            pictures["The cube's path and its goals"] = draw_path(
                path, self.trajectory, self.time_index, options.episode_length
            )
        due = [goal for goal in self.trajectory if goal[0] < options.episode_length]
        number = sum(start <= self.time_index for start, _ in due)
        return Scene(
            pictures=pictures,
            texts={"Goal": f"Goal {number} of {len(due)}: {goal_text(state.goal)}.\n{now}"},
            charts=charts | {"Score": {"Score": state.total_reward}},
            step_seconds=options.step_size / 1000,
        )

    def action_name(self, seat: str, action: Any) -> str:
        parts = action if isinstance(action, Mapping) else {self.options.action_type: action}
        return "; ".join(
            f"{name} {' '.join(f'{value:.2f}' for value in parts[key])}"
            for key, name in (("position", "joint angles (rad)"), ("torque", "torques (N m)"))
            if key in parts
        )

    def close(self) -> None:
        self.simulator.close()
