"""Finds the adapter that a name or a path stands for."""

import difflib
import importlib
import importlib.util
import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

GROUP = "memspace.adapters"  # of entry points, and the package of the shipped adapters
PACKAGE = Path(__file__).resolve().parent


class NotFound(Exception):
    """There is no such adapter. The message says what to do about it."""


def load(spec: str) -> Callable[[], Any]:
    """Imports an adapter, and returns what makes it. What its import raises is passed on."""
    if len(members := members_of(spec)) > 1 and spec not in added():
        from memspace.exchange.adapter import exchange_of

        return exchange_of(members)
    if spec.endswith(".py") or "/" in spec:
        return maker_in(import_file(Path(spec)), spec)
    flat = importlib.util.find_spec(f"{spec}_adapter") if "." not in spec else None
    # A user's NAME_adapter.py keeps its name when a later release ships an adapter called NAME.
    theirs = flat and Path(flat.origin or "").resolve().parent != PACKAGE.parent
    if spec in shipped() and not theirs:
        return maker_in(importlib.import_module(f"{GROUP}.{spec}"), spec)
    if flat:
        return maker_in(importlib.import_module(flat.name), f"{flat.name}.py")
    if entry := entry_points().get(spec):
        made = entry.load()
        return maker_in(made, entry.value) if isinstance(made, ModuleType) else made
    close = difflib.get_close_matches(spec, [*shipped(), *added()], n=1)
    raise NotFound(
        f"no adapter is named '{spec}'; "
        + (f"did you mean '{close[0]}'? If not, " if close else "")
        + f"give the path of its file, as in ./{spec}.py, install a package with the entry point "
        f"'{spec}' in the group {GROUP}, or put the folder of {spec}_adapter.py on PYTHONPATH"
    )


def members_of(spec: str) -> list[str]:
    """The adapters of `a+b`. A `+` in the path of a file that exists parts nothing."""
    pieces, members = spec.split("+"), []
    while pieces:
        starts = ("+".join(pieces[:n]) for n in range(len(pieces), 1, -1))
        members.append(next(filter(os.path.isfile, starts), pieces[0]))
        del pieces[: members[-1].count("+") + 1]
    if "" in members:
        raise NotFound(f"'{spec}' lacks an adapter beside a +; write it as in numpy+torch")
    return members


def shipped() -> list[str]:
    return [module.name for module in pkgutil.iter_modules([str(PACKAGE / "adapters")])]


def added() -> list[str]:
    """The names of others' adapters, found without importing any."""
    folders = [folder for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder]
    files = [file.stem for folder in folders for file in Path(folder).glob("?*_adapter.py")]
    return sorted({*entry_points(), *(name.removesuffix("_adapter") for name in files)})


def entry_points() -> dict[str, Any]:
    from importlib import metadata  # which is slow, and a shipped adapter starts without it

    return {entry.name: entry for entry in metadata.entry_points(group=GROUP)}


def import_file(file: Path) -> ModuleType:
    if not file.is_file():
        raise NotFound(f"there is no adapter file {file.absolute()}; check the path")
    # Under its own name, a file called numpy.py would take the place of the library.
    name = "_" + re.sub(r"\W", "_", file.stem) + "_adapter"
    spec = importlib.util.spec_from_file_location(name, file.absolute())
    if not spec or not spec.loader:
        raise NotFound(f"{file} is no Python file; the name of an adapter's file ends in .py")
    # Its folder comes first, as a script's does, unless that would hide a library that it needs.
    folder = file.resolve().parent
    hides = any(
        (folder / f"{module}.py").exists() and is_found_outside(folder, module)
        for module in (file.stem, "numpy")
    )
    sys.path.insert(len(sys.path) if hides else 0, str(folder))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def is_found_outside(folder: Path, module: str) -> bool:
    if module in sys.modules:
        return True
    spec = importlib.util.find_spec(module) if module.isidentifier() else None
    return spec is not None and Path(spec.origin or "/").resolve().parent != folder


def is_adapter_class(value: object) -> bool:
    """By name, since there are two bases, and either would import NumPy."""
    return isinstance(value, type) and any(
        base.__name__ == "Adapter" and base.__module__.split(".")[0] in ("memspace", "adapter")
        for base in value.__mro__
    )


def maker_in(module: ModuleType, title: str) -> Callable[[], Any]:
    make: Callable[[], Any] | None = getattr(module, "make", None)
    if callable(make):
        return make
    found = dict.fromkeys(filter(is_adapter_class, vars(module).values()))
    classes = [value for value in found if value.__module__ == module.__name__]
    classes = [value for value in classes if not inspect.isabstract(value)] or classes
    if len(classes) == 1:
        only: Callable[[], Any] = classes[0]
        return only
    if classes:
        names = " and ".join(value.__name__ for value in classes)
        raise NotFound(f"{title} defines {names}; add a function make() that returns one of them")
    raise NotFound(
        f"{title} defines no adapter; subclass memspace.Adapter in it, "
        "or add a function make() that returns an adapter"
    )
