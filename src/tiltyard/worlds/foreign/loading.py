"""Finds the code that a track names."""

import ast
import importlib.util
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from tiltyard.core.errors import InputError, show
from tiltyard.core.files import blaming, source_hash
from tiltyard.core.world import installed_version

_FILE_AND_FACTORY = re.compile(r"(.+\.py)(?::(\w*))?", re.IGNORECASE)
_OWN_FOLDER = Path(__file__).resolve().parents[2]


def named_file(name: str, folder: Path) -> tuple[Path, str] | None:
    """Return the file and the factory of a name like `file.py:factory`."""
    if not (found := _FILE_AND_FACTORY.fullmatch(name.strip())):
        return None
    if not found[2]:
        raise InputError(f'id is {show(name)}. Add its function or class, as in "env.py:make"')
    return (folder / found[1].replace("\\", "/")).resolve(), found[2]


def load_factory(path: Path, name: str) -> Callable[..., Any]:
    """Return a function or class of a file, which may import its neighbours."""
    factory: Callable[..., Any] | None = getattr(_run_file(path, source_hash([path])), name, None)
    if not callable(factory):
        raise InputError(f"{path} defines no function or class named {name}")
    return factory


@cache
def _run_file(path: Path, content_hash: str) -> object:
    spec = importlib.util.spec_from_file_location(f"organiser_{content_hash}", path)
    assert spec
    assert spec.loader
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def sources_of(path: Path) -> list[Path]:
    """Return a file, and all modules beside or below it that its `import` statements lead to."""
    sources = [path]
    for source in sources:
        for module in _imports(source, path.parent):
            files = (module.with_suffix(".py"), module / "__init__.py")
            sources += [file for file in files if file not in sources and file.is_file()]
    return sorted(sources)


def _imports(source: Path, root: Path) -> Iterator[Path]:
    """Yield where each imported module and each of its packages would lie, without a suffix."""
    with blaming(source):
        code = source.read_bytes()
    with suppress(SyntaxError):  # If it is ever imported, that says so.
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
                base = source.joinpath(*[".."] * level).resolve() if level else root
                for alias in node.names:
                    parts = f"{package}.{alias.name}".strip(".").split(".")
                    yield from (base.joinpath(*parts[: end + 1]) for end in range(len(parts)))


def versions_behind(env: Any) -> dict[str, str]:
    """Return the versions of the packages that an environment's classes come from, or import."""
    modules = {sys.modules.get(each.__module__) for each in type(env.unwrapped).__mro__}
    imported = {
        value
        for each in modules
        if each
        for value in vars(each).values()
        if inspect.ismodule(value)
    }
    versions = {}
    for name in sorted({each.__name__.partition(".")[0] for each in modules | imported if each}):
        with suppress(metadata.PackageNotFoundError):
            versions[name] = installed_version(name)
    return versions


@contextmanager
def explaining(failure: str) -> Iterator[None]:
    """Turn any failure of an organiser's code into an error that says where it lies."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        is_theirs = "site-packages" not in last.filename and not last.filename.startswith("<")
        is_theirs &= not Path(last.filename).is_relative_to(_OWN_FOLDER)
        place = f" (line {last.lineno} of {last.filename})" * is_theirs
        raise InputError(f"{failure}: {type(error).__name__}: {error}{place}") from error
