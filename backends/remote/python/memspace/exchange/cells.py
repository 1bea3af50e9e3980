"""One cell of the table: a producer's array of one kind, taken in one spelling."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from memspace.base import Unsupported, host
from memspace.base.session import LibraryError
from memspace.exchange import blaming
from memspace.exchange.member import Member
from memspace.exchange.session import ExchangeSession

Json = dict[str, Any]

# The program's names.
HOST, BASE, VIEW, TAKEN = range(4)
GRID = np.arange(1, 7, dtype=np.float32).reshape(2, 3)
COMPLEX = (GRID + 2j * GRID).astype(np.complex64)


@dataclass(frozen=True)
class Case:
    start: host.Array = field(default_factory=lambda: GRID)
    view: Json | None = None  # which the producer takes of its own array
    seen: Callable[[host.Array], host.Array] = lambda values: values  # the same, in NumPy
    keys: Json = field(default_factory=dict)  # of a host array that the producer must share
    mode: str = "may-alias"


def select(start: list[int], size: list[int], step: list[int]) -> Json:
    return {"how": "select", "start": start, "size": size, "step": step}


CASES = {
    "f32": Case(),
    "copy": Case(mode="copy"),
    "alias": Case(mode="alias"),
    "s64": Case(GRID.astype(np.int64) << 33),
    "pred": Case(GRID > 2),
    "bf16": Case((GRID.view(np.uint32) >> 16).astype(np.uint16), keys={"type": "bf16"}),
    "0-d": Case(np.array(7, np.float32)),
    "empty": Case(GRID[:0]),
    "x.T": Case(view={"how": "transpose", "axes": [1, 0]}, seen=lambda x: x.T),
    "gaps": Case(view=select([0, 0], [2, 2], [1, 2]), seen=lambda x: x[:, ::2]),
    "back": Case(view=select([0, 2], [2, 3], [1, -1]), seen=lambda x: x[:, ::-1]),
    "bcast": Case(view={"how": "broadcast", "dims": [2, 2, 3]}, seen=lambda x: np.stack([x, x])),
    "askew": Case(keys={"misalign": 1}),
    "r/o": Case(view={"how": "whole", "readonly": True}),
    "conj": Case(COMPLEX, {"how": "whole", "lazy": "conj"}, np.conj),
    "neg": Case(view={"how": "whole", "lazy": "neg"}, seen=np.negative),
}


@dataclass
class Cell:
    session: ExchangeSession
    producer: Member
    consumer: Member
    via: str
    case: Case
    names: Json

    def ask(self, op: str, **keys: Any) -> Json:
        reply = self.session.answer({"op": op, **keys})
        if why := reply.get("refused") or reply.get("out_of_memory") or reply.get("broken"):
            raise Unsupported(why)
        return reply

    def produce(self) -> int:
        """Returns the name of the array that is to cross."""
        case, own = self.case, self.producer.prefix + self.producer.spaces[0]
        keys = {"type": host.TYPE_OF_DTYPE[case.start.dtype], "dims": list(case.start.shape)}
        keys |= {"space": self.session.writer.host_space, "data": case.start.tobytes().hex()}
        self.ask("reset")
        self.ask("host", result=HOST, **keys | case.keys)
        # Sharing is allowed, or else an allocator's luck would decide how the array is aligned.
        made = self.ask("put", result=BASE, source=HOST, space=own, mode="may-alias")
        if "misalign" in case.keys and made.get("address", 0) % case.start.itemsize == 0:
            raise Unsupported("the producer has no such array")
        if case.view:
            self.ask("view", result=VIEW, source=BASE, **case.view)
        return VIEW if case.view else BASE

    def observe(self, tell: Callable[[Json], None]) -> None:
        """Before each step, it tells what a crash would mean."""

        def note(outcome: str, detail: str = "", side: str | None = None) -> None:
            tell(self.names | {"outcome": outcome, "detail": detail, "side": side})

        note("crashes", "as the array was made", "producer")
        try:
            request = {"op": "put", "result": TAKEN, "source": self.produce(), "via": self.via}
            request["space"] = self.consumer.prefix + self.consumer.spaces[0]
            request |= {} if self.case.mode == "copy" else {"mode": self.case.mode}
            call = self.session.prepare(request, f"x{TAKEN}")
        except Unsupported as lack:
            return note("absent", str(lack))
        if call.via != self.via:
            return note("absent", "the spelling cannot ask for that")
        note("crashes", "as it exported", "producer")
        exports = blaming.exports_for(self.session, call)
        fault = any(blaming.fault_in(self.session, call, export) for export in exports)
        note("crashes", f"in {call.source}", side := "producer" if fault else "consumer")
        try:
            reply = self.session.perform(call)
        except LibraryError as failure:
            return note("wrong", f"the result is no such array: {failure.__cause__}", side)
        if why := reply.get("refused") or reply.get("out_of_memory") or reply.get("broken"):
            return note("refused", why.partition("\n")[0])
        outcome, detail = self.judge(call.operands[0], call.result)
        return note(outcome, detail or call.source, side if outcome == "wrong" else None)

    def judge(self, source: Any, taken: Any) -> tuple[str, str]:
        expected = self.case.seen(self.case.start)
        if (taken.type, taken.dims) != (source.type, expected.shape):
            return "wrong", "the result has another type or shape"
        if blaming.values_of(self.session, TAKEN) != expected.tobytes():
            return "wrong", "the result has other values"
        if not (expected.size and source.address and taken.address):
            return "right", ""
        shares = taken.address == source.address
        if self.case.mode == ("copy" if shares else "alias"):
            return "wrong", "a forced copy shares" if shares else "it copies though told not to"
        return "shares" if shares else "copies", ""


def of(session: ExchangeSession, specs: Sequence[str]) -> Iterator[Cell]:
    for (giver, producer), (taker, consumer) in itertools.permutations(
        zip(specs, session.adapter.members), 2
    ):
        for via, (name, case) in itertools.product(consumer.takes, CASES.items()):
            names = {"producer": giver, "consumer": taker, "via": via, "array": name}
            yield Cell(session, producer, consumer, via, case, names | {"mode": case.mode})
