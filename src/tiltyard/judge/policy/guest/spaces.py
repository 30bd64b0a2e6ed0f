"""Gymnasium's spaces as plain data, and back."""

import itertools
from typing import Any

from gymnasium import spaces


class _AnyScript(spaces.Text):
    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and self.min_length <= len(x) <= self.max_length


class _AnyKeys(spaces.Dict):
    def contains(self, x: Any) -> bool:
        return isinstance(x, dict) and all(key in self.spaces and x[key] in self[key] for key in x)


def describe(space: spaces.Space[Any]) -> list[Any]:
    """Return a space as its kind followed by its parameters."""
    match space:
        case spaces.Discrete():
            return ["Discrete", space.n, space.start]
        case spaces.Box():
            return ["Box", space.low, space.high]
        case spaces.MultiDiscrete():
            return ["MultiDiscrete", space.nvec, space.start]
        case spaces.MultiBinary():
            return ["MultiBinary", space.n]
        case spaces.Text():
            return [
                "Text",
                space.min_length,
                space.max_length,
                "".join(space.character_list),
                "\N{SNOWMAN}" in space,
            ]
        case spaces.Dict():
            return [
                "Dict",
                {key: describe(part) for key, part in space.items()},
                space.contains({}),
            ]
        case spaces.Tuple():
            return ["Tuple", *map(describe, space.spaces)]
        case spaces.Sequence():
            return ["Sequence", describe(space.feature_space), space.stack]
        case spaces.Graph():
            edges = space.edge_space and describe(space.edge_space)
            return ["Graph", describe(space.node_space), edges]
        case spaces.OneOf():
            return ["OneOf", *map(describe, space.spaces)]
    raise TypeError(f"a policy cannot be sent the space {space}")


def rebuild(description: list[Any]) -> spaces.Space[Any]:
    """Undo `describe`."""
    match description:
        case ["Discrete", size, start]:
            return spaces.Discrete(size, start=start)
        case ["Box", low, high]:
            return spaces.Box(low, high, low.shape, low.dtype)
        case ["MultiDiscrete", sizes, start]:
            return spaces.MultiDiscrete(sizes, sizes.dtype, start=start)
        case ["MultiBinary", shape]:
            return spaces.MultiBinary(shape)
        case ["Text", shortest, longest, characters, any_script]:
            return (_AnyScript if any_script else spaces.Text)(
                longest, min_length=shortest, charset=characters
            )
        case ["Dict", parts, any_keys]:
            kind = _AnyKeys if any_keys else spaces.Dict
            return kind([(key, rebuild(part)) for key, part in parts.items()])
        case ["Tuple", *parts]:
            return spaces.Tuple(map(rebuild, parts))
        case ["Sequence", feature, stack]:
            return spaces.Sequence(rebuild(feature), stack=stack)
        case ["Graph", nodes, edges]:
            features: Any = rebuild(nodes), edges and rebuild(edges)
            return spaces.Graph(*features)
        case ["OneOf", *options]:
            return spaces.OneOf(map(rebuild, options))
    raise TypeError(f"unknown space {description[0]}")


def has_tuples(space: spaces.Space[Any]) -> bool:
    """Return whether the space's values hold tuples, which msgpack turns into lists."""
    if isinstance(space, spaces.Dict):
        return any(map(has_tuples, space.values()))
    return isinstance(space, spaces.Tuple | spaces.Sequence | spaces.Graph | spaces.OneOf)


def with_tuples(value: Any, space: Any) -> Any:
    """Give a received observation its tuples and graphs back."""
    if isinstance(space, spaces.Sequence) and space.stack:
        space = space.stacked_feature_space
    if isinstance(value, dict):
        known = space.spaces if isinstance(space, spaces.Dict) else {}
        return {key: with_tuples(item, known.get(key)) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    if isinstance(space, spaces.Graph):
        return spaces.GraphInstance(*value)
    if isinstance(space, spaces.OneOf):
        return value[0], with_tuples(value[1], space.spaces[value[0]])
    if isinstance(space, spaces.Tuple):  # That of a stack has one part, however long the stack is.
        return tuple(map(with_tuples, value, itertools.cycle(space.spaces)))
    return tuple(with_tuples(item, getattr(space, "feature_space", None)) for item in value)
