"""Finds the code that a track names."""

import ast
import importlib.util
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import machinery, metadata
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, ClassVar

from tiltyard.core.errors import InputError, WorldError, show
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


class _SourceLoader(machinery.SourceFileLoader):
    """Ignores cached bytecode, because the seal covers only source files."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class Code:
    """An organiser's file, which may import its neighbours.

    Two tracks may each have a `helper.py`, so only one track's modules are importable at a time.
    """

    _active: ClassVar["Code | None"] = None

    def __init__(self, path: Path) -> None:
        self._path, self._folder = path, str(path.parent)
        self._modules: dict[str, ModuleType] = {}
        self._not_ours: set[str] = set()

    def activate(self) -> None:
        """Make the modules beside the file importable, in place of any other track's."""
        if Code._active is self:
            return
        if Code._active:
            Code._active._deactivate()
        Code._active, self._not_ours = self, set(sys.modules)
        sys.path.append(self._folder)
        sys.modules.update(self._modules | sys.modules)
        importlib.invalidate_caches()

    def load(self, name: str) -> Callable[..., Any]:
        """Run the file, and return one of its functions or classes."""
        self.activate()
        module_name = f"organiser_{source_hash([self._path])}"
        for folder in {str(each.parent) for each in sources_of(self._path)}:
            native = machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES
            sys.path_importer_cache[folder] = machinery.FileFinder(
                folder, native, (_SourceLoader, machinery.SOURCE_SUFFIXES)
            )
        loader = _SourceLoader(module_name, str(self._path))
        spec = importlib.util.spec_from_file_location(module_name, self._path, loader=loader)
        assert spec
        assert spec.loader
        sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        factory: Callable[..., Any] | None = getattr(module, name, None)
        if not callable(factory):
            raise InputError(f"{self._path} defines no function or class named {name}")
        return factory

    def _deactivate(self) -> None:
        imported = sys.modules.keys() - self._not_ours
        ours = {name for name in imported if "." not in name and self._holds(sys.modules[name])}
        self._modules = {
            name: sys.modules.pop(name) for name in imported if name.partition(".")[0] in ours
        }
        if self._folder in sys.path:  # The caller's own path may have it too, further up.
            del sys.path[-1 - sys.path[::-1].index(self._folder)]

    def _holds(self, module: object) -> bool:
        spec = getattr(module, "__spec__", None)
        places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else ()
        return any(Path(place).parent == self._path.parent for place in places)


def sources_of(path: Path) -> list[Path]:
    """Return a file, and all modules beside or below it that its `import` statements lead to."""
    sources = [path]
    for source in sources:
        for module in _imports(source, path.parent):
            files = (module.with_suffix(".py"), module / "__init__.py")
            sources += [file for file in files if file not in sources and file.is_file()]
    return sorted(sources)


def _imports(source: Path, root: Path) -> Iterator[Path]:
    """Yield where each imported module and each of its packages would be, without a suffix."""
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
def explaining(failure: str, kind: type[WorldError] = WorldError) -> Iterator[None]:
    """Turn any failure of an organiser's code into an error that says where it happened."""
    try:
        yield
    except InputError as error:
        raise kind(str(error)) from error
    except (Exception, SystemExit) as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        is_theirs = "site-packages" not in last.filename and not last.filename.startswith("<")
        is_theirs &= not Path(last.filename).is_relative_to(_OWN_FOLDER)
        place = f" (line {last.lineno} of {last.filename})" * is_theirs
        raise kind(f"{failure}: {type(error).__name__}: {error}{place}") from error
