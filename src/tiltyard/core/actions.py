"""Checks actions against their space, for environments, play and replay alike."""

import copy
import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NoReturn

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from tiltyard.core.errors import ActionError, InputError, show, unknown

Checker = Callable[[Any], Any]


# Rescaling an action to a bound can miss it by this many units in the last place.
_ROUNDING_STEPS = 4


def action_checker(
    space: spaces.Space[Any], name: str = "action", *, forgives_rounding: bool = False
) -> Checker:
    """Return a function that puts an action in its canonical form, or raises `ActionError`.

    It is more lenient than `space.contains` about types, and as strict about values: lists and
    float64 arrays become arrays of the space's dtype, and NumPy integers become `int`. A `Dict`
    that contains the empty dict lets any of its keys be left out. With `forgives_rounding`, a float
    that is just beyond a bound becomes that bound.

    >>> check = action_checker(spaces.Box(-1, 1, (2,)))
    >>> check([0.5, 1])
    array([0.5, 1. ], dtype=float32)
    >>> check([0.5, 7])
    Traceback (most recent call last):
    tiltyard.core.errors.ActionError: action[1] is 7.0, but must be from -1.0 to 1.0
    """
    checker = partial(action_checker, forgives_rounding=forgives_rounding)
    match space:
        case spaces.Box() if forgives_rounding and space.low.dtype.kind == "f":
            return partial(_check_rounded, name, space.low, space.high)
        case spaces.Discrete():
            return partial(
                _check_integer, name, int(space.start), int(space.start) + int(space.n) - 1
            )
        case spaces.Box():
            return partial(_check_array, name, space.low, space.high)
        case spaces.MultiDiscrete():
            low, high = space.start, space.start + (space.nvec - 1)
            if low.any():
                return partial(_check_array, name, low, high)
            return partial(_check_indices, name, low, high, high.astype(f"u{high.itemsize}"))
        case spaces.MultiBinary():
            zeros = np.zeros(space.shape, space.dtype)
            return partial(_check_array, name, zeros, zeros + 1)
        case spaces.Text():
            return partial(_check_text, name, space)
        case spaces.Dict():
            by_key = {key: checker(part, f"{name}[{key!r}]") for key, part in space.items()}
            return partial(_check_some_keys if space.contains({}) else _check_dict, name, by_key)
        case spaces.Tuple():
            parts = [checker(part, f"{name}[{i}]") for i, part in enumerate(space.spaces)]
            return partial(_check_tuple, name, parts)
        case spaces.Sequence(stack=False):
            return partial(_check_sequence, name, checker(space.feature_space, f"{name}[i]"))
        case spaces.Sequence(feature_space=spaces.Box() | spaces.Discrete() as item):
            return _stack_checker(name, item)
        case spaces.Graph():
            edge = space.edge_space
            edges = None if edge is None else _stack_checker(f"{name}.edges", edge)
            nodes = _stack_checker(f"{name}.nodes", space.node_space)
            return partial(_check_graph, name, nodes, edges)
        case spaces.OneOf():
            parts = [checker(part, f"{name}[1]") for part in space.spaces]
            return partial(_check_one_of, name, parts)
    raise InputError(
        f"cannot judge actions of {space}. Use one of Gymnasium's own spaces. A stacked Sequence "
        "may hold Discrete or Box"
    )


def action_mask(observation: Any, space: spaces.Space[Any]) -> NDArray[np.int8] | None:
    """Return the mask of legal actions, if the observation has one as in PettingZoo's games."""
    mask: Any = observation.get("action_mask") if isinstance(observation, Mapping) else None
    if mask is not None and isinstance(space, spaces.Discrete) and np.shape(mask) == (space.n,):
        return np.asarray(np.asarray(mask) != 0, np.int8)
    return None


def plain_action(space: spaces.Space[Any], observation: Any) -> Any:
    """Return the first action that the mask allows, the one nearest to zero, or a fixed one."""
    if isinstance(space, spaces.Discrete):
        mask = action_mask(observation, space)
        return int(space.start) + (0 if mask is None else int(mask.argmax()))
    if isinstance(space, spaces.Box):
        return np.zeros(space.shape).clip(space.low, space.high).astype(space.dtype)
    space = copy.deepcopy(space)
    space.seed(0)
    return space.sample()


def _stack_checker(name: str, item: spaces.Box | spaces.Discrete[Any]) -> Checker:
    if isinstance(item, spaces.Box):
        return partial(_check_stack, name, item.low, item.high)
    bounds = np.array([item.start, int(item.start) + int(item.n) - 1], item.dtype)
    return partial(_check_stack, name, bounds[0, ...], bounds[1, ...])


def _refuse(name: str, value: object, requirement: str) -> NoReturn:
    raise ActionError(f"{name} is {show(value)}, but must be {requirement}")


def _check_integer(name: str, low: int, high: int, action: Any) -> int:
    try:
        value = int(action) if type(action) is np.bool_ else operator.index(action)
    except TypeError:
        _refuse(name, action, f"an integer from {low} to {high}")
    if not low <= value <= high:
        _refuse(name, value, f"an integer from {low} to {high}")
    return value


def _check_array(name: str, low: NDArray[Any], high: NDArray[Any], action: Any) -> NDArray[Any]:
    try:
        given = np.asarray(action)
    except (ValueError, TypeError):
        given = np.asarray(None)
    real = low.dtype.kind == "f"
    if given.shape != low.shape or given.dtype.kind not in ("fiub" if real else "iub"):
        _refuse(name, action, f"{'numbers' if real else 'integers'} of shape {low.shape}")
    # Floats are compared once rounded, as the bounds were. Integers must not wrap around first.
    if real and given.dtype != low.dtype:
        with np.errstate(over="ignore", invalid="ignore"):
            given = given.astype(low.dtype)
    inside = (given >= low) & (given <= high)
    if np.count_nonzero(inside) != inside.size:
        index = np.unravel_index(np.argmin(inside), low.shape)
        place = "".join(f"[{i}]" for i in index)
        _refuse(name + place, given[index].item(), f"from {low[index]!s} to {high[index]!s}")
    return given.astype(low.dtype)


def _check_indices(
    name: str, zeros: NDArray[Any], high: NDArray[Any], unsigned_high: NDArray[Any], action: Any
) -> NDArray[Any]:
    """Do as `_check_array` does, with one comparison: read as unsigned, negatives are too high."""
    if type(action) is np.ndarray and action.dtype == zeros.dtype and action.shape == zeros.shape:
        checked = action.copy()
        if not np.count_nonzero(checked.view(unsigned_high.dtype) > unsigned_high):
            return checked
    return _check_array(name, zeros, high, action)


def _check_rounded(name: str, low: NDArray[Any], high: NDArray[Any], action: Any) -> NDArray[Any]:
    try:
        return _check_array(name, low, high, action)
    except ActionError as error:
        sizes = np.abs([low, high])
        slack = _ROUNDING_STEPS * np.spacing(np.where(np.isfinite(sizes), sizes, 0).max(axis=0))
        try:
            return np.asarray(_check_array(name, low - slack, high + slack, action).clip(low, high))
        except ActionError:
            raise error from None


def _check_graph(
    name: str, check_nodes: Checker, check_edges: Checker | None, action: Any
) -> spaces.GraphInstance:
    if not isinstance(action, list | tuple) or len(action) != len(spaces.GraphInstance._fields):
        _refuse(name, action, "a GraphInstance, or the tuple (nodes, edges, edge_links)")
    nodes = check_nodes(action[0])
    if action[1] is None and action[2] is None:
        return spaces.GraphInstance(nodes, None, None)
    if not check_edges:
        _refuse(f"{name}.edges", action[1], "None, like its edge_links")
    edges = check_edges(action[1])
    first = np.zeros((len(edges), 2), np.int32)
    links = _check_array(f"{name}.edge_links", first, first + len(nodes) - 1, action[2])
    return spaces.GraphInstance(nodes, edges, links)


def _check_one_of(name: str, parts: list[Checker], action: Any) -> tuple[int, Any]:
    if not isinstance(action, list | tuple) or len(action) != 2:
        _refuse(name, action, "the pair (index, value)")
    index = _check_integer(f"{name}[0]", 0, len(parts) - 1, action[0])
    return index, parts[index](action[1])


def _check_stack(name: str, low: NDArray[Any], high: NDArray[Any], action: Any) -> NDArray[Any]:
    if not _is_sequence(action):
        _refuse(name, action, "a sequence")
    shape = (len(action), *low.shape)
    if not len(action):
        return np.empty(shape, low.dtype)
    return _check_array(name, np.broadcast_to(low, shape), np.broadcast_to(high, shape), action)


def _check_text(name: str, space: spaces.Text, action: Any) -> str:
    if action not in space:
        length = f"{space.min_length} to {space.max_length}"
        _refuse(name, action, f"a text of {length} characters from {show(space.characters)}")
    return str(action)


def _check_some_keys(name: str, parts: Mapping[str, Checker], action: Any) -> dict[str, Any]:
    if not isinstance(action, Mapping):
        _refuse(name, action, "a dict")
    for key in action:
        if key not in parts:
            raise ActionError(unknown(f"key of {name}:", key, parts))
    return {key: check(action[key]) for key, check in parts.items() if key in action}


def _check_dict(name: str, parts: Mapping[str, Checker], action: Any) -> dict[str, Any]:
    if not isinstance(action, Mapping):
        _refuse(name, action, f"a dict with the keys {', '.join(parts)}")
    if action.keys() != parts.keys():
        missing = [key for key in parts if key not in action]
        surplus = [key for key in action if key not in parts]
        fault = f"lacks {show(missing)}" if missing else f"has the unknown {show(surplus)}"
        raise ActionError(f"{name} {fault}: its keys must be {', '.join(parts)}")
    return {key: check(action[key]) for key, check in parts.items()}


def _check_tuple(name: str, parts: list[Checker], action: Any) -> tuple[Any, ...]:
    if not _is_sequence(action) or len(action) != len(parts):
        _refuse(name, action, f"a tuple of {len(parts)}")
    return tuple(check(item) for check, item in zip(parts, action, strict=True))


def _check_sequence(name: str, check: Checker, action: Any) -> tuple[Any, ...]:
    if not _is_sequence(action):
        _refuse(name, action, "a sequence")
    return tuple(map(check, action))


def _is_sequence(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)
