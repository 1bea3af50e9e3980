"""Checks that folders depend one way, and that installed headers need no header that is not."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each folder may use only itself and those before it.
FOLDERS = ["topology/support", "topology", "model", "backends", "proptests", "tools"]
INCLUDE = re.compile(r'\s*#\s*include\s*(?:"(?P<own>[^"]+)"|<(?P<installed>memspace/[^>]+)>)')


def layer_of(path: Path) -> str | None:
    return next((name for name in FOLDERS if path.is_relative_to(name)), None)


def folder_of(include: re.Match[str]) -> str | None:
    if include["own"]:
        return layer_of(Path(include["own"])) if ".." not in include["own"] else None
    owners = (name for name in FOLDERS if Path(name, "include", include["installed"]).exists())
    return next(owners, None)


def complaint(file: Path, include: re.Match[str]) -> str | None:
    user, used = layer_of(file), folder_of(include)
    if user is None:
        return None
    if include["own"] and "include" in file.parts:
        return "uses a header that is not installed; include only <memspace/...>"
    if used is None:
        return "names no header of ours; give its path from the root"
    if FOLDERS.index(used) > FOLDERS.index(user):
        return f"{user}/ may not use {used}/; move what they share into {user}/"
    return None


def complaints(file: Path) -> Iterator[str]:
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        if (include := INCLUDE.match(line)) and (text := complaint(file, include)):
            yield f"{file}:{number}: {text}"


if __name__ == "__main__":
    found = [text for name in sys.argv[1:] for text in complaints(Path(name))]
    sys.exit("\n".join(found) or None)
