"""Runs a failure's ops once more, to learn the lines that they become."""

import keyword
from collections.abc import Sequence
from dataclasses import dataclass, field

from memspace.base import looking
from memspace.base.arrays import Array
from memspace.base.calls import Call
from memspace.base.greeting import title_of
from memspace.base.host import Json, Unsupported
from memspace.base.session import Session, imports_of
from memspace.scripts.checks import Checks

# With these, the last line is the check. It is not run here, since it may not return.
ABOUT_THE_LINE = ("accepted", "refused", "survives", "returns")
ABOUT_RELEASE = ("held", "released")
OWN_NAMES = (
    "aligned alive calls dense first function got order strides ctypes gc os weakref zlib".split()
)


@dataclass
class Step:
    call: Call
    refused: bool = False
    refusable: bool = False
    looks: Sequence[str] = ()  # what memspace evaluated afterwards, to describe the result
    byte_offset: int = 0  # that a descriptor was given


@dataclass
class Replay:
    title: str
    imports: str
    settings: dict[str, str]
    setup: str
    settle: str
    steps: list[Step] = field(default_factory=list)
    checks: Sequence[str] = ("",)  # the plainest first
    watched: Array | None = None  # whose release the claim is about
    borrowed: str = ""  # the object whose death that is, for a wrap


def variable_for(label: str, session: Session) -> str:
    name = label if label.isidentifier() else "x"
    while name in session.namespace or name in OWN_NAMES or keyword.iskeyword(name):
        name += "_"
    return name


def looks_after(call: Call, session: Session) -> list[str]:
    shown = call.operands[0] if call.op in ("describe", "move", "resize") else call.result
    if call.on_trial or not isinstance(shown, Array) or shown.host or shown.exported:
        return []
    sights = list(looking.sights(session.adapter, shown).values())
    alive = session.adapter.alive(call.operands[0]) if call.donates else None
    return [alive, *sights] if alive else sights


def replay(session: Session, request: Json) -> Replay:
    """Raises Unsupported if there can be no script."""
    adapter, claim = session.adapter, request["claim"]
    session.reset(request["schedule"])
    made = Replay(
        title_of(adapter),
        imports_of(adapter),
        dict(adapter.settings),
        adapter.setup,
        adapter.settle() or "",
    )
    arrays: dict[str, Array] = {}
    for line in request["steps"]:
        last = line is request["steps"][-1]
        variable = variable_for(line["label"], session)
        try:
            call = session.prepare(line["request"], variable)
        except Unsupported as lack:
            if last and claim["kind"] != "ends":
                raise Unsupported(f"no line ran: {lack}") from None
            continue
        step = Step(call, refusable=line["refusable"], looks=looks_after(call, session))
        made.steps.append(step)
        if isinstance(call.result, Array):
            arrays[line["label"]] = call.result
        if last and claim["kind"] in ABOUT_THE_LINE:
            return made
        step.refused = call.op != "end" and bool(
            session.perform(call).keys() & {"refused", "out_of_memory"}
        )
        if call.op == "export" and not step.refused:
            step.byte_offset = session.namespace[variable].tensor.byte_offset

    if claim["kind"] in ABOUT_RELEASE:
        made.watched = arrays[claim["array"]]
        made.borrowed = (
            adapter.borrowed(made.watched) or "" if made.watched.made_by == "wrap" else ""
        )
    elif claim["kind"] != "ends":
        if made.steps[-1].refused or claim["array"] not in arrays:
            raise Unsupported("the failing op was refused when it ran again")
        if not hasattr(Checks, claim["kind"]):
            raise Unsupported(f"the adapters' base cannot check '{claim['kind']}'")
        calls = [made.steps[-1].call]
        if calls[0].op == "raw":
            # A read may show it as well.
            calls.insert(
                0, session.writer.write(calls[0].request | {"op": "read"}, session.named, "")
            )
        made.checks = [getattr(Checks(session, claim, c, arrays), claim["kind"])() for c in calls]
    return made
