"""Makes a policy repeatable even if it draws from the global generators."""

import importlib.abc
import importlib.util
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


class _TorchSeeder(importlib.abc.MetaPathFinder):
    """Seeds PyTorch as soon as it is imported, so that nobody has to import it beforehand."""

    seed = 0

    def find_spec(self, name: str, *_: Any) -> Any:
        if name != "torch":
            return None
        others = (each for each in sys.meta_path if each is not self)
        spec = next(filter(None, (each.find_spec(name, None) for each in others)), None)
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_seed(module: Any) -> None:
                execute(module)
                module.manual_seed(self.seed)

            loader.exec_module = execute_and_seed
        return spec


_seeder = _TorchSeeder()


def seed_globals(seed: int) -> None:
    """Seed the generators of Python, NumPy and PyTorch."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    _seeder.seed = seed
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
    elif _seeder not in sys.meta_path:
        sys.meta_path.insert(0, _seeder)


@contextmanager
def keeping_globals() -> Iterator[None]:
    """Put those generators back afterwards, as a caller whose own policy has played expects."""
    torch = sys.modules.get("torch")
    states = random.getstate(), np.random.get_state(), torch and torch.get_rng_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
        if torch:
            torch.set_rng_state(states[2])
        if _seeder in sys.meta_path:
            sys.meta_path.remove(_seeder)
