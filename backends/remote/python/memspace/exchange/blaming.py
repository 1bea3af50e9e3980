"""Tells whether the producer or the consumer of a crossing is to blame for a failure.

First, the producer exports once more, and what it hands out is held against its own array. If that
is right, the program runs with a plain reader of the export in the consumer's place.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from memspace.base import COPY, Array, Unsupported, host, looking
from memspace.base.calls import Call
from memspace.base.host import Json
from memspace.exchange import handed
from memspace.exchange.session import PROMISED, ExchangeSession

# Runs a function on a new session in a child, and returns the last thing that it told, and whether
# it came to its end.
Tell = Callable[[object], None]
InChild = Callable[[Callable[[ExchangeSession, Tell], None]], tuple[object, bool]]

# The spellings that pass `copy` on to the producer, which then has to honour it.
PASS_COPY = ("dlpack", "capsule.versioned", "array")
OF_THE_LINE = ("accepted", "refused", "survives", "returns", "ends")


@dataclass
class Crossing:
    step: int
    producer: str
    consumer: str
    shares: bool  # the consumer's choice, where that can be seen
    handed: str = ""
    fault: str = ""  # of the producer's
    later: list[int] = field(default_factory=list)  # the steps after it that were carried out

    def verdict(self, side: str, why: str) -> Json:
        return {"side": side, "blame": f"The {side}, {getattr(self, side)}, is to blame: {why}."}


def values_of(session: ExchangeSession, number: int) -> bytes | None:
    reply = session.answer({"op": "read", "source": number})
    return bytes.fromhex(reply["data"]) if "data" in reply else None


def same(a: bytes, b: bytes, type: str) -> bool:
    return list(map(bool, a)) == list(map(bool, b)) if type == "pred" else a == b


def exports_for(session: ExchangeSession, call: Call) -> list[handed.Handed]:
    copy = COPY[call.request.get("mode", "copy")]
    passes = call.via in PASS_COPY or call.via.startswith("dlpack")
    return handed.exports(
        session.namespace[call.operands[0].name], call.via, copy if passes else None
    )


def is_misplaced(session: ExchangeSession, x: Array, export: handed.Handed) -> bool:
    """It shows where the values cannot, as when they are all alike."""
    own = session.describe(x)
    if "layout" not in own or export.address not in session.writer.spans.get(x.name, ()):
        return False
    width = host.storage_dtype(x.type).itemsize
    steps = zip(x.dims, looking.strides_in(own), export.strides)
    return export.address != x.address or any(n > 1 and a * width != b for n, a, b in steps)


def fault_in(session: ExchangeSession, call: Call, export: handed.Handed) -> str:
    """Where the export differs from the producer's own account of its array."""
    x, mode = call.operands[0], call.request.get("mode", "copy")
    if (export.type, export.dims) != (x.type, x.dims):
        return "has another type or shape than its array"
    values = values_of(session, call.request["source"])
    if values is not None and not same(np.asarray(export).tobytes(), values, x.type):
        return "holds other values than its array"
    if x.size and is_misplaced(session, x, export):
        return "points into its array's memory, but at other places"
    if x.size and x.address and (call.via in PASS_COPY or call.via.startswith("dlpack")):
        if mode == "alias" and export.address != x.address:
            return "is a copy, though none was allowed"
        if mode == "copy" and export.address == x.address and export.heeds_copy:
            return "shares its array's memory, though a copy was asked for"
    return ""


def calls(session: ExchangeSession, request: Json) -> Iterator[tuple[int, Call]]:
    session.reset(request["schedule"])
    for number, step in enumerate(request["steps"]):
        asked = step["request"]
        try:
            yield number, session.writer.write(asked, session.named, f"x{asked.get('result')}")
        except Unsupported:
            continue


def inspect(session: ExchangeSession, request: Json, tell: Tell) -> None:
    """Tells the crossings so far before each step that may end the process."""
    crossings: list[Crossing] = []
    for number, call in calls(session, request):
        if session.writer.crosses(call):
            producer, consumer = (
                session.adapter.owner(x).title for x in (call.operands[0], call.result)
            )
            crossings.append(
                crossing := Crossing(number, producer, consumer, "mode" in call.request)
            )
            crossing.fault = "it crashes or hangs as it exports, with no consumer"
            tell(crossings)
            crossing.fault = ""
            for export in exports_for(session, call):
                crossing.handed = crossing.handed or str(export)
                if fault := fault_in(session, call, export):
                    crossing.fault = f"its {export} {fault}"
            export = None  # type: ignore[assignment]
            tell(crossings)
            if crossing.fault or number == len(request["steps"]) - 1:
                return
        if "refused" in session.perform(call):
            continue
        if session.writer.crosses(call) and call.result.address and crossings[-1].shares:
            crossings[-1].shares = call.result.address == call.operands[0].address
        for earlier in crossings:
            earlier.later += [number] if earlier.step < number else []
        tell(crossings)


def stand_in(session: ExchangeSession, call: Call, shares: bool) -> None:
    """Takes the consumer's place. Its array is a host array, so no library's line touches it."""
    made = call.result
    array = np.asarray(exports_for(session, call)[0])
    if made.type != call.operands[0].type:
        array = array.astype(host.storage_dtype(made.type))
    made.host = True
    session.namespace[made.name] = array if shares else array.copy()
    call.op, call.source = "stand-in", ""
    session.perform(call)


def still_fails(session: ExchangeSession, request: Json, replaced: Crossing) -> bool:
    claim = request["claim"]
    reply: Json = {}
    missing = set(replaced.later)
    arrays: dict[str, tuple[Array, int]] = {}
    for number, call in calls(session, request):
        reply = {}
        if number == replaced.step:
            stand_in(session, call, replaced.shares)
        elif not (call.op in ("move", "resize") and call.operands[0].host):
            reply = session.perform(call)
            missing -= set() if "refused" in reply else {number}
        if isinstance(call.result, Array):
            arrays[request["steps"][number]["label"]] = call.result, call.request["result"]
    if missing:
        # It takes an op that only the consumer has.
        return False
    kind = claim["kind"]
    if kind in OF_THE_LINE:
        session.reset(0)
        return "broken" in reply or (kind == "accepted" and "refused" in reply)
    if claim["array"] not in arrays:
        return False
    x, name = arrays[claim["array"]]
    if kind in ("held", "released"):
        return (name in session.released) is bool(kind == "held")
    if kind == "values" and (values := values_of(session, name)) is not None:
        found = np.frombuffer(values, host.storage_dtype(x.type)).reshape(x.dims)
        element = found[tuple(claim.get("index", ()))].tobytes()
        return not same(element, bytes.fromhex(claim["data"]), x.type)
    # The other claims are about how a library describes its own array.
    return session.adapter.owner(x).title != replaced.consumer


def blame(request: Json, in_child: InChild) -> Json:
    """What the reply to a request for a script says of it: nothing, if no array has crossed."""
    crossings: list[Crossing] = in_child(lambda s, tell: inspect(s, request, tell))[0] or []  # type: ignore[assignment]
    if not crossings:
        return {}
    if crossings[-1].fault:
        return crossings[-1].verdict("producer", crossings[-1].fault)
    for crossing in reversed(crossings):
        if not crossing.handed:
            continue
        fails, ended = in_child(lambda s, tell: tell(still_fails(s, request, crossing)))  # noqa: B023
        if ended and not fails:
            why = f"{crossing.producer} hands out a correct {crossing.handed}"
            return crossing.verdict("consumer", f"{why}, and the failure needs its consumer")
    for crossing in reversed(crossings):
        if not crossing.handed:
            why = f"{crossing.producer} refuses to export, and the consumer went on without it"
            return crossing.verdict("consumer", why)
    why = f"it fails as well with a plain reader of its {crossings[0].handed} for a consumer"
    return crossings[0].verdict("producer", why)


def amended(request: Json, verdict: Json) -> Json:
    """For a script that names the side, and that no refusal of a promised crossing can pass."""
    steps = request["steps"]
    if PROMISED in request["message"]:
        steps = [*steps[:-1], steps[-1] | {"refusable": False}]
    return request | {"steps": steps, "blame": verdict.get("blame", "")}
