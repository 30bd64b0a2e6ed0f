"""Gymnasium's spaces as plain data, and back."""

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
    raise TypeError(f"unknown space {description[0]}")


def has_tuples(space: spaces.Space[Any]) -> bool:
    """Return whether the space's values hold tuples, which msgpack turns into lists."""
    if isinstance(space, spaces.Dict):
        return any(map(has_tuples, space.values()))
    return isinstance(space, spaces.Tuple | spaces.Sequence)


def lists_to_tuples(value: Any) -> Any:
    """Give a received observation its tuples back."""
    if isinstance(value, dict):
        return {key: lists_to_tuples(item) for key, item in value.items()}
    return tuple(map(lists_to_tuples, value)) if isinstance(value, list) else value
