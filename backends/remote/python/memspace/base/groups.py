"""Compiled groups: the lines of several ops as one function, for the library's compiler.

Each op must be described at once, so its line first runs by itself. What such trial runs wrote is
put back before the function is called. An op that cannot be in a function, as one on a host array
cannot, ends the function so far, like a break in a graph.
"""

import ctypes
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from memspace.base import host, looking
from memspace.base.arrays import Array
from memspace.base.calls import Call
from memspace.base.host import Json

FUNCTION = "function"


def listed(arrays: list[Array]) -> str:
    return ", ".join(map(str, arrays))


def shares(call: Call) -> bool:
    is_same = call.op == "put" and call.result.address == call.operands[0].address
    return call.op == "view" or is_same


@dataclass
class Group:
    request: Json  # that opened it, and may name the spelling
    calls: list[Call] = field(default_factory=list)  # of the function so far
    ended: list[Array] = field(default_factory=list)  # whose names it has taken
    undo: list[tuple[Any, host.Array, host.Array]] = field(default_factory=list)
    layouts: dict[str, Json | None] = field(default_factory=dict)  # that the trial runs gave
    relaid: list[str] = field(default_factory=list)  # to which a function gave another
    failure: str = ""  # why a function of it was refused

    @property
    def made(self) -> list[Array]:
        return [call.result for call in self.calls if call.result]

    @property
    def inputs(self) -> list[Array]:
        made = self.made
        return [x for x in dict.fromkeys(x for c in self.calls for x in c.arrays) if x not in made]

    def place(self) -> object:
        return next((x.place for c in self.calls for x in (*c.arrays, c.result) if x), None)

    def must_run_before(self, call: Call) -> bool:
        """For a call that stays outside the function."""
        if call.op == "host" or (call.op == "view" and call.result.host):
            return False
        writes = any(not each.result for each in (call, *self.calls)) or call.donates
        return bool(self.calls) and (writes or not set(call.arrays).isdisjoint(self.made))

    def remember(self, holder: Any, described: Json, window: Json | None) -> None:
        """What is about to be written."""
        if 0 in described["dims"]:
            return
        width = host.storage_dtype(described["type"]).itemsize
        first: Any = (ctypes.c_char * width).from_address(described["address"])
        steps = [step * width for step in looking.strides_in(described)]
        memory: Any = as_strided(np.frombuffer(first, f"V{width}"), described["dims"], steps)
        if window:
            box = (slice(s, s + n) for s, n in zip(window["start"], window["size"]))
            memory = memory[(..., *box)]
        self.undo.append((holder, memory, memory.copy()))

    def put_back(self) -> None:
        while self.undo:
            _, memory, saved = self.undo.pop()
            memory[...] = saved

    def function(
        self, call_of: Callable[[list[Array], list[Array], list[Array]], str], remake_views: bool
    ) -> tuple[str, list[str]]:
        """The source that defines and calls it, and the variables to delete then."""
        outputs = [x for x in self.made if x not in self.ended]
        remade: list[Call] = []
        for call in reversed(self.calls) if remake_views else ():
            if call.result in outputs and shares(call):
                remade.insert(0, call)
                outputs.remove(call.result)
                source = call.operands[0]
                outputs += [source] if source in self.made and source not in outputs else []
        body = "\n".join(call.source for call in self.calls)
        body += f"\nreturn {listed(outputs)}" if outputs else ""
        inputs = self.inputs
        ended = [x for x in inputs if x in self.ended and not any(x in c.arrays for c in remade)]
        lines = [
            f"def {FUNCTION}({listed(inputs)}):\n{textwrap.indent(body, '    ')}",
            (f"{listed(outputs)} = " if outputs else "") + call_of(inputs, ended, outputs),
            *(call.source for call in remade),
        ]
        bound = {*inputs, *outputs, *(call.result for call in remade)}
        for call in self.calls:
            call.in_a_function = True
        return "\n".join(lines), [x.name for x in self.ended if x in bound or x not in self.made]
