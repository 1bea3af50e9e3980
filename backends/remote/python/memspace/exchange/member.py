"""One library of an exchange, which knows its spaces and devices by their own names."""

import dataclasses
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from memspace.base import Array, Unsupported
from memspace.base.calls import Call
from memspace.base.host import Json
from memspace.base.session import Session
from memspace.base.spellings import Spelling

ACCEPT = "accept_"


class Member:
    def __init__(self, name: str, session: Session) -> None:
        self.name, self.prefix = name, f"{name}_"
        self.session, self.adapter, self.writer = session, session.adapter, session.writer
        self.greeting = session.greeting()
        self.title: str = self.greeting["remarks"][0]
        self.immutable = "write-shared" in self.greeting["capabilities"]["undefined"].get("*", ())
        # A foreign array lands in a device's default space. The others would crowd crossings out.
        defaults = [*self.writer.defaults.values()]
        self.spaces: list[str] = [
            space["name"]
            for space in self.adapter.topology["spaces"]
            if space["name"] in defaults or None in defaults
        ]
        self.takes = {spelling.name: spelling for spelling in self.ways_to_take()}

    def ways_to_take(self) -> Iterator[Spelling]:
        """`accept_buffer_asarray` is the spelling `buffer.asarray`."""
        owners = reversed(type(self.adapter).__mro__)
        names = dict.fromkeys(n for owner in owners for n in vars(owner) if n.startswith(ACCEPT))
        if self.writer.has("from_dlpack") and f"{ACCEPT}dlpack" not in names:
            yield Spelling("dlpack", partial(self.take_as, "from_dlpack"))
        if not names:
            yield Spelling("object.put", partial(self.take_as, "put"))
        for name in names:
            yield Spelling(name[len(ACCEPT) :].replace("_", ".", 1), getattr(self.adapter, name))

    def take_as(self, method: str, x: Array, space: str, mode: str, producer: str) -> str | None:
        """With the line that the adapter has for a descriptor, or for a host array."""
        keys = {"mode": mode}
        if method == "put" and producer == "numpy":
            x = dataclasses.replace(x, host=True, space=self.writer.host_space)
            keys["space"] = space
        elif method == "put" or space != (x.space if x.space in self.spaces else self.spaces[0]):
            return None
        usual = {"mode": "copy", "space": x.space}
        try:
            return self.writer.spellings.write(method, {"op": "put"}, [x], keys, usual)[0]
        except Unsupported:
            return None

    def own(self, name: str) -> str:
        return name.removeprefix(self.prefix)

    def local(self, x: Any) -> Any:
        if not isinstance(x, Array):
            return x
        space = self.writer.host_space if x.host else self.own(x.space)
        return dataclasses.replace(x, space=space, exported=self.local(x.exported))

    def local_keys(self, keys: Json) -> Json:
        places = {key: self.own(keys[key]) for key in ("space", "device") if key in keys}
        return {key: self.local(value) for key, value in keys.items()} | places

    def source_of(self, call: Call, keys: Json, live: Iterable[Array]) -> str:
        """For a request that concerns this library alone."""
        twins = {id(x): self.local(x) for x in call.operands}
        self.adapter.live = (twins.get(id(x)) or self.local(x) for x in live)
        own = dataclasses.replace(
            call,
            request=self.local_keys(call.request),
            operands=[twins[id(x)] for x in call.operands],
            result=self.local(call.result),
            at=self.local(call.at),
        )
        source = self.writer.source_of(own, self.local_keys(keys))
        call.via = own.via
        return source

    def topology(self) -> Json:
        def renamed(entry: Json) -> Json:
            names = {"name", "default", "context", "backed_by"} & entry.keys()
            made = entry | {key: self.prefix + entry[key] for key in names}
            if "devices" in entry:
                made["devices"] = [self.prefix + device for device in entry["devices"]]
            return made

        whole = self.adapter.topology
        needed = {*self.spaces, *(s.get("backed_by") for s in whole["spaces"])}
        return {
            "devices": [renamed(device) for device in whole["devices"]],
            "spaces": [renamed(space) for space in whole["spaces"] if space["name"] in needed],
        }
