"""Episodes on MuJoCo."""

import copy
import ctypes
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tiltyard.core.jit import expose
from tiltyard.worlds.trifinger.engine.native import STEP_SYMBOL
from tiltyard.worlds.trifinger.engine.stepping import step_first
from tiltyard.worlds.trifinger.model import load_mujoco, standard_model
from tiltyard.worlds.trifinger.options import Options
from tiltyard.worlds.trifinger.portable.figures import CUBE_MASS, NUM_JOINTS, START_JOINTS, Floats
from tiltyard.worlds.trifinger.simulator import Simulator


class MujocoSimulator(Simulator):
    """Each episode has its own `MjData`, and its own `MjModel` if its physics is randomised.

    Attributes:
        handles: For each episode, the addresses through which the kernels step it.
    """

    distributions = ("mujoco",)

    def __init__(self, options: Options, count: int = 1, frames: int | None = None) -> None:
        super().__init__(options, count, frames)
        model = standard_model()
        self.models = [copy.copy(model) if options.varies_physics else model for _ in range(count)]
        self.data = [load_mujoco().MjData(model) for model in self.models]
        self._find_handles()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._find_handles()

    def advance(self, commands: Floats) -> int:
        ticks = self.options.step_size
        return step_first(self.records, self.histories, self.handles, commands, ticks)

    def _restart_physics(self, row: int) -> None:
        model, data = self.models[row], self.data[row]
        if self.options.varies_physics:
            standard, record = standard_model(), self.records[row]
            cube, heavier = model.body("cube").id, record["cube_mass"] / CUBE_MASS
            model.body_mass[cube] = standard.body_mass[cube] * heavier
            model.body_inertia[cube] = standard.body_inertia[cube] * heavier
            model.geom_friction[:] = standard.geom_friction * record["friction"]
            model.pair_friction[:] = standard.pair_friction * record["friction"]
            load_mujoco().mj_setConst(model, data)
        load_mujoco().mj_resetData(model, data)
        data.qpos[:NUM_JOINTS] = START_JOINTS

    def _find_handles(self) -> None:
        _bind_step_function()
        self.handles = np.array(list(map(_addresses, self.models, self.data)), np.uintp)


def _addresses(model: Any, data: Any) -> tuple[int, ...]:
    arrays = data.qpos, data.qvel, data.qfrc_applied
    return model._address, data._address, *(array.ctypes.data for array in arrays)


@cache
def _bind_step_function() -> None:
    """Let the kernels call the library that the module `mujoco` has loaded."""
    folder = Path(load_mujoco().__file__).parent
    library = ctypes.CDLL(str(next(folder.glob("libmujoco.*"), folder / "mujoco.dll")))
    expose(STEP_SYMBOL, library.mj_step)
