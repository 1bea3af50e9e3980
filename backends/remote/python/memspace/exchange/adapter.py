"""The adapter that holds the others, and asks each about its own arrays."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from memspace import loading
from memspace.base import Adapter, Array
from memspace.base.looking import SIGHTS
from memspace.base.session import Session, imports_of
from memspace.exchange.member import Member


def joined_lines(sources: Sequence[str]) -> str:
    return "\n".join(dict.fromkeys(filter(None, sources)))


class Exchange(Adapter):
    makers: Sequence[tuple[str, Callable[[], Any]]] = ()  # by what the user called them

    def start(self) -> None:
        self.members: list[Member] = []
        for spec, make in self.makers:
            if not isinstance(adapter := make(), Adapter):
                raise LookupError(
                    f"{spec} writes no lines, so it cannot share a process with another adapter; "
                    "make it a subclass of memspace.Adapter"
                )
            self.members.append(Member(self.name_for(spec), Session(adapter)))
        self.latest = self.members[0]  # the one that wrote the last line
        spaces = [space for member in self.members for space in member.topology()["spaces"]]
        if not any(space["kind"] == "unpinned_host" for space in spaces):
            self.latest.spaces.append(self.latest.writer.host_space)
        parts = [member.topology() for member in self.members]
        self.topology = {key: [x for part in parts for x in part[key]] for key in parts[0]}
        self.owners = {
            entry["name"]: member
            for member, part in zip(self.members, parts)
            for entry in (*part["devices"], *part["spaces"])
        }
        self.types = list(dict.fromkeys(t for m in self.members for t in m.adapter.types))
        self.title = " + ".join(member.title for member in self.members)

    def name_for(self, spec: str) -> str:
        name = re.sub(r"\W", "_", Path(spec).stem.removesuffix("_adapter"), flags=re.ASCII)
        name = name if name[:1].isalpha() else f"lib{name}"
        taken = [member.name for member in self.members]
        return next(n for n in (name, *(f"{name}{i}" for i in range(2, 99))) if n not in taken)

    def gather_sources(self) -> None:
        """For scripts. Each member has already run its own."""
        adapters = [member.adapter for member in self.members]
        usual = "import numpy as np\n"
        self.imports = joined_lines([imports_of(a).removeprefix(usual) for a in adapters])
        self.setup = joined_lines([a.setup for a in adapters])
        keys = dict.fromkeys(key for a in adapters for key in a.settings)
        self.settings = {k: joined_lines([a.settings.get(k, "") for a in adapters]) for k in keys}

    def owner(self, x: Array) -> Member:
        return self.owners[x.space]

    def ask(self, sight: str, x: Array) -> str | None:
        member = self.owner(x)
        source: str | None = getattr(member.adapter, sight)(member.local(x))
        return source and f'"{member.prefix}" + ({source})' if sight == "space" else source

    def types_of(self, x: Array) -> Collection[str]:
        return self.owner(x).adapter.types

    def packed_bits(self, type: str) -> int | None:
        return next(filter(None, (m.adapter.packed_bits(type) for m in self.members)), None)

    def cpu_reads(self, space: str) -> bool:
        return self.owners[space].adapter.cpu_reads(self.owners[space].own(space))

    def gpu_space(self, number: int) -> str:
        return self.latest.prefix + self.latest.adapter.gpu_space(number)

    def settle(self) -> str:
        return joined_lines([member.adapter.settle() or "" for member in self.members])

    def is_out_of_memory(self, error: BaseException) -> bool:
        return any(member.adapter.is_out_of_memory(error) for member in self.members)


def asking(sight: str) -> Callable[[Exchange, Array], str | None]:
    return lambda self, x: self.ask(sight, x)


for sight in (*SIGHTS, "alive", "borrowed"):
    setattr(Exchange, sight, asking(sight))


def exchange_of(specs: Sequence[str]) -> type[Exchange]:
    """A class, so that the libraries can be imported before the process forks."""
    from memspace.exchange.session import ExchangeSession

    makers = [(spec, loading.load(spec)) for spec in specs]
    classes = [make for _, make in makers if isinstance(make, type) and issubclass(make, Adapter)]
    imports = joined_lines([imports_of(made) for made in classes])
    attributes = {"makers": makers, "imports": imports, "session": ExchangeSession}
    return type("Exchange", (Exchange,), attributes)
