"""Lists all that a user's program can rely on: names, signatures, options, keys and flags.

python tests/promises/surface.py > tests/promises/surface.txt
"""

import enum
import importlib
import inspect
import re
from types import ModuleType
from typing import Protocol

import gymnasium
import msgspec
import typer
from msgspec import inspect as types

import tiltyard
from tiltyard.cli import app
from tiltyard.core import track
from tiltyard.core.registry import world_class
from tiltyard.judge.entrants import package
from tiltyard.server import config

WORLDS = ("atari", "builder", "gymnasium", "milp", "pettingzoo", "trifinger")
# The modules that they list in `__all__` are public too.
MODULES = (
    "tiltyard",
    "tiltyard.adapters",
    "tiltyard.adapters.rllib",
    "tiltyard.adapters.sb3",
    "tiltyard.core",
    "tiltyard.envs",
    "tiltyard.results",
    "tiltyard.reward",
    "tiltyard.testing",
    "tiltyard.worlds.atari",
    "tiltyard.worlds.builder",
    "tiltyard.worlds.builder.follower",
    "tiltyard.worlds.milp",
    "tiltyard.worlds.trifinger",
)
# Classes that users get from a function, and never name.
RETURNED = (
    "tiltyard.worlds.atari.parallel.AtariParallelEnv",
    "tiltyard.worlds.atari.vector.AtariVectorEnv",
    "tiltyard.envs.players.PerPlayerEnv",
    "tiltyard.envs.parallel.WorldParallelEnv",
    "tiltyard.envs.world_batch.WorldVectorEnv",
    "tiltyard.envs.world_env.WorldEnv",
)
PLUMBING = re.compile("init|state|reduce|attr|repr|replace|deepcopy")


def exported(module):
    for name in module.__all__:
        value = getattr(module, name)
        if isinstance(value, ModuleType):
            yield from exported(value)
        else:
            yield f"{module.__name__}.{name}", value


def signature(function):
    found = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in found.parameters.values()]
    text = str(found.replace(parameters=bare, return_annotation=found.empty))
    return re.sub(r" at 0x\w+|(?<=\()self(, /(?=\))|, (/, )?)?", "", text)


def constants(name, kind):
    return (f"{name}.{key} = {each.value!r}" for key, each in kind.__members__.items())


def members(name, kind, public):
    """Yield what a class has, but for what it inherits from a public class or a library."""
    promised = {key for base in kind.__mro__[1:] if base in public for key in dir(base)}
    own = [base for base in kind.__mro__ if base.__module__.startswith("tiltyard")]
    keys = {key for base in own for key in [*vars(base), *inspect.get_annotations(base)]}
    fields = getattr(kind, "__struct_fields__", ())
    for key in sorted(keys - promised - set(fields)):
        value = inspect.getattr_static(kind, key, None)
        is_method = inspect.isfunction(value) or isinstance(value, classmethod | staticmethod)
        is_ours = is_method and getattr(kind, key).__module__.startswith("tiltyard")
        is_operator = is_ours and key.startswith("__") and not PLUMBING.search(key)
        docstring = inspect.getdoc(getattr(kind, key, 0)) or ""
        if key.startswith("test_") or docstring.startswith("Internal."):
            continue
        if inspect.isclass(value) and issubclass(value, enum.Enum):
            yield from constants(f"{name}.{key}", value)
        elif not key.startswith("_"):
            abstract = " abstract" * getattr(value, "__isabstractmethod__", False)
            yield f"{name}.{key}{signature(getattr(kind, key)) if is_method else ''}{abstract}"
        elif is_operator:
            yield f"{name}.{key}"


def keys(name, shape, *, defaults):
    """Yield the fields of a record and of those within it, with the words that they take."""
    if isinstance(shape, types.StructType):
        for field in shape.fields:
            default = f" = {field.default!r}" if defaults and not field.required else ""
            is_plain = not isinstance(field.type, types.StructType) and "NODEFAULT" not in default
            yield f"{name}.{field.encode_name}{default * is_plain}"
            yield from keys(f"{name}.{field.encode_name}", field.type, defaults=defaults)
    elif isinstance(shape, types.LiteralType):
        yield from (f"{name}: {word}" for word in shape.values)
    elif isinstance(shape, types.CollectionType) and isinstance(shape.item_type, types.StructType):
        if shape.item_type.cls.__name__ not in tiltyard.results.__all__:
            yield from keys(f"{name}[]", shape.item_type, defaults=defaults)
    elif isinstance(shape, types.UnionType):
        for each in shape.types:
            yield from keys(name, each, defaults=defaults)


def python_names():
    names = dict(pair for each in MODULES for pair in exported(importlib.import_module(each)))
    public = [value for value in names.values() if inspect.isclass(value)]
    first_names = {}
    for name, value in names.items():
        if not getattr(value, "__module__", "").startswith("tiltyard") or not callable(value):
            yield name
        elif (first := first_names.setdefault(value, name)) != name:
            yield f"{name} is {first}"
        elif not inspect.isclass(value):
            yield name + signature(value)
        elif issubclass(value, enum.Enum):
            yield from constants(name, value)
        else:
            is_made = not issubclass(value, Exception) and Protocol not in value.__bases__
            is_made &= ".results." not in name
            is_made &= value.__name__ not in ("State", "BoundReward", "BatchReward", "Expression")
            bases = [base.__name__ for base in value.__mro__[1:] if base in public]
            yield name + (signature(value) if is_made else "") + "".join(f" < {b}" for b in bases)
            if ".results." in name:
                yield from keys(name, types.type_info(value), defaults=False)
            yield from members(name, value, public)
    for path in RETURNED:
        module, _, name = path.rpartition(".")
        yield from members(name, getattr(importlib.import_module(module), name), public)


def files_and_options():
    yield from (f"id {name}" for name in gymnasium.registry if name.startswith("tiltyard/"))
    yield from keys("track file", types.type_info(track._TrackFile), defaults=True)
    yield from keys("submission.toml", types.type_info(package._Settings), defaults=True)
    yield from keys("contest.toml", types.type_info(config.Config), defaults=True)
    for world in WORLDS:
        options = types.type_info(world_class(world).options_type)
        yield from keys(f"{world} options", options, defaults=True)
    for name in tiltyard.tracks():
        if (loaded := track.load_track(name)).rules.world in WORLDS:
            choices = msgspec.json.encode(dict(loaded.choices)).decode()
            yield f"track {name}: baselines {' '.join(loaded.world.baselines)}; choices {choices}"


def flags():
    main = typer.main.get_command(app)
    inner = {f"contest {name}": each for name, each in main.commands["contest"].commands.items()}
    for name, command in {"": main, **main.commands, **inner}.items():
        for each in (each for each in command.params if each.name != "until_input_closes"):
            form = "flag" if getattr(each, "is_flag", False) else "value"
            traits = ["required"] * each.required + ["many"] * (each.multiple or each.nargs < 0)
            default = [f"= {each.default}"] if each.default and not each.required else []
            words = ["tiltyard", name, *each.opts, *each.secondary_opts, form, *traits, *default]
            yield " ".join(filter(None, words))


def surface():
    return [*python_names(), *files_and_options(), *flags()]


if __name__ == "__main__":
    print(*surface(), sep="\n")
