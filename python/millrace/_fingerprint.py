"""What a checkpoint depends on: a digest of functions and their data, and the user's modules.

Pickles will not do, since they differ from run to run in the order of sets and the ids of classes.
"""

import dis
import hashlib
import os
import pickle
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle

from . import _modules
from ._pickling import MEMOIZED


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _imports(code: CodeType) -> set[str]:
    return {each.argval.partition(".")[0] for inner in _codes(code)
            for each in dis.get_instructions(inner) if each.opname == "IMPORT_NAME"}


def _is_importable(part: Any) -> bool:
    found = sys.modules.get(part.__module__) if part.__module__ != "__main__" else None
    for name in part.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is part


def _cell_contents(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:
            yield None


class _Digester:
    def __init__(self) -> None:
        self.seen: dict[int, Any] = {}
        self.imports: set[str] = set()

    def _plain(self, part: Any) -> Any:
        """What stands for an object whose pickle varies, or None."""
        if type(part) in (set, frozenset):
            return sorted(map(self.digest, part))
        if isinstance(part, CodeType):  # without its file and lines
            return part.co_code, part.co_consts, part.co_names, part.co_varnames, \
                part.co_exceptiontable
        if isinstance(part, ModuleType):
            return part.__name__
        if isinstance(part, MEMOIZED) and part.__module__ == "__main__":
            return part.__wrapped__
        if not isinstance(part, FunctionType | type):
            return None
        if id(part) in self.seen or _is_importable(part) or part.__module__ == "builtins":
            return f"{part.__module__}.{part.__qualname__}"
        self.seen[id(part)] = part
        if isinstance(part, type):
            return part.__name__, part.__bases__, {
                name: member for name, member in sorted(vars(part).items())
                if callable(member) or not name.startswith(("__", "_abc_"))}
        self.imports |= _imports(part.__code__)
        names = sorted({name for code in _codes(part.__code__) for name in code.co_names})
        return (part.__code__, part.__defaults__, part.__kwdefaults__, list(_cell_contents(part)),
                vars(part), {name: part.__globals__[name] for name in names
                             if name in part.__globals__})

    def _stand_in(self, part: Any) -> str | None:
        if type(part) is str:  # or it would matter which equal strings are one object
            return part
        plain = self._plain(part)
        return None if plain is None else self.digest(plain)

    def digest(self, value: Any) -> str:
        total = hashlib.sha256()

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            persistent_id = staticmethod(
                lambda part: None if (text := self._stand_in(part)) is None
                else text.encode("utf-8", "surrogatepass"))

        Pickler(SimpleNamespace(write=lambda data: total.update(pickle.PickleBuffer(data).raw())),
                5).dump(value)
        return total.hexdigest()[:32]


def _files_of(name: str) -> Iterator[str]:
    spec = PathFinder.find_spec(name, [os.path.abspath(folder) for folder in sys.path])
    if spec is not None and spec.origin is not None and _modules.is_users(spec.origin):
        yield spec.origin
    for package in filter(_modules.is_users, spec and spec.submodule_search_locations or ()):
        for folder, _, names in os.walk(package):
            yield from (os.path.join(folder, name) for name in names if name.endswith(".py"))


def fingerprint(value: Any) -> tuple[str, list[str]]:
    """The modules are those that are loaded, and those that a function or module may import."""
    digester = _Digester()
    digest = digester.digest(value)
    waiting = _modules.loaded_files().union(*map(_files_of, digester.imports - {""}))
    files: set[str] = set()
    while waiting:
        files.add(path := waiting.pop())
        try:
            with open(path, "rb") as file:
                names = _imports(compile(file.read(), path, "exec")) - digester.imports - {""}
        except (OSError, SyntaxError, ValueError):  # compiled, or broken
            continue
        digester.imports |= names
        waiting |= set().union(*map(_files_of, names)) - files
    return digest, sorted(filter(os.path.isfile, files))
