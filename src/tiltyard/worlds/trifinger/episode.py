"""One episode, as the judge and the single environment run it."""

import hashlib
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
from tiltyard.worlds.trifinger.state import State, arrays_of
from tiltyard.worlds.trifinger.trajectories import Trajectory


def simulator_type(engine: Engine) -> type[Simulator]:
    """Return the class that runs an engine."""
    return MujocoSimulator if engine == "mujoco" else BulletSimulator


def in_millimetres(position: Any) -> str:
    """Return a position, which is in metres, for people."""
    return "({}, {}, {}) mm".format(*(round(1000 * each) for each in position))


def metrics_of(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Return the mean distances from the goal so far, in m, given the state's arrays."""
    ticks = np.maximum(arrays["time_index"], 1)
    names = ("horizontal_distance", "vertical_distance")
    return {name: arrays[f"total_{name}"] / ticks for name in names}


class TriFingerEpisode(BulkEpisode):
    """An episode that can be begun again, on another trajectory. `restart` begins the first."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.simulator = simulator_type(options.engine)(options)
        self.trajectory: Trajectory = ()
        self._state = State(self.simulator.records, 0)
        self._command = new_commands(options.action_type, 1)

    def restart(self, trajectory: Trajectory, random: np.random.Generator) -> None:
        """Begin again."""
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
        return observe(self.options.action_type, arrays_of(self._state))

    def state(self, seat: str) -> State:
        return self._state

    def truncated(self, seat: str) -> bool:
        return self.time_index == self.options.episode_length

    def digest(self) -> bytes:
        numbers = np.append(arrays_of(self._state)["snapshot"], self._state.total_reward)
        return hashlib.blake2b(numbers.astype("<f8").tobytes(), digest_size=8).digest()

    def outcome(self, seat: str) -> Outcome:
        metrics = {name: float(value) for name, value in metrics_of(arrays_of(self._state)).items()}
        return Outcome(self._state.total_reward, metrics)

    def picture(self) -> Image:
        return best_picture(self._state)

    def panels(self, seat: str) -> Panels:
        state = self._state
        path = np.vstack((self.history[:, CUBE][:, :3], state.cube_position))
        pictures = {
            "The robot": self.picture(),
            "The cube's path and its goals": draw_path(
                path, self.trajectory, self.time_index, self.options.episode_length
            ),
        }
        distances = {
            "horizontal": 1000 * state.horizontal_distance,
            "vertical": 1000 * state.vertical_distance,
        }
        due = [goal for goal in self.trajectory if goal[0] < self.options.episode_length]
        number = sum(start <= self.time_index for start, _ in due)
        cube = f"The cube is at {in_millimetres(state.cube_position)}."
        return Scene(
            pictures=pictures,
            texts={"Goal": f"Goal {number} of {len(due)}: {in_millimetres(state.goal)}.\n{cube}"},
            charts={"Distance to the goal (mm)": distances, "Score": {"Score": state.total_reward}},
            step_seconds=self.options.step_size / 1000,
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
