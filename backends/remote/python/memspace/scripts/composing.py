"""Puts a script together from the lines that ran."""

import ast
import inspect
import platform
import re
import textwrap
from dataclasses import dataclass

import numpy as np

from memspace.base.descriptor import TYPES
from memspace.base.host import NUMPY_TYPES, Json
from memspace.scripts import literals, producer
from memspace.scripts.replay import ABOUT_THE_LINE, Replay, Step

STANDARD = ("base64", "contextlib", "ctypes", "faulthandler", "gc", "os", "weakref", "zlib")
FAILS_HERE = "# It fails from here."


@dataclass(frozen=True)
class Style:
    """How much of what memspace did a script keeps. The defaults keep the least."""

    capsules: bool = False  # descriptors are edited and watched, and not just the arrays themselves
    one_look: int | None = None  # which of memspace's looks at the last result is taken
    all_looks: bool = False  # at every result
    check: int = 0  # which of the replay's
    boundary: int | None = None  # host arrays lie as they did past a multiple of this
    past: int | None = None  # or all lie this far past one


@dataclass(frozen=True)
class Script:
    text: str
    failing_line: int  # a failure before it is another than the one claimed


def indented(source: str) -> str:
    return textwrap.indent(source, "    ")


def or_refused(source: str) -> str:
    return (
        f"try:\n{indented(source)}\nexcept Exception:\n"
        "    raise SystemExit  # to refuse is right too"
    )


def names_in(source: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}


class Body:
    def __init__(self, replay: Replay, request: Json, style: Style) -> None:
        self.replay, self.style, self.kind = replay, style, request["claim"]["kind"]
        self.check = replay.checks[style.check]
        self.lines: list[str] = []
        if self.kind in ("survives", "ends"):
            self.lines += ["faulthandler.enable()", FAILS_HERE]
        for step in replay.steps:
            if step is replay.steps[-1] and self.kind == "returns":
                self.lines.append(
                    f"faulthandler.dump_traceback_later({request['op_timeout']:g}, exit=True)"
                )
            self.add(step, step is replay.steps[-1])
        self.lines += self.ending()

    def add(self, step: Step, last: bool) -> None:
        call, source = step.call, self.source_of(step, last)
        if call.op == "compiled" and self.replay.steps[-1].call.op == "end":
            self.lines += [] if FAILS_HERE in self.lines or self.check else [FAILS_HERE]
        if call.function:
            function = call.function
            if step.refusable and self.kind != "accepted":
                function = or_refused(function)
            self.lines += [function, *(f"del {name}" for name in call.spent)]
        if call.in_a_function or (call.on_trial and call.op == "free"):
            return
        if (
            last
            and self.kind in ("accepted", "refused", "returns")
            and FAILS_HERE not in self.lines
        ):
            self.lines.append(FAILS_HERE)
        if last and self.kind == "refused":
            self.lines.append(f"try:\n{indented(source)}\nexcept Exception:\n    raise SystemExit")
            self.lines.append('raise AssertionError("it should have been refused")')
        elif step.refused and source:
            source += "\nraise SystemExit  # what follows is about a refusal"
            self.lines.append(f"with contextlib.suppress(Exception):\n{indented(source)}")
        elif step.refusable and source and self.kind != "accepted":
            self.lines.append(or_refused(source))
        elif source:
            self.lines.append(source)
        if step.refused:
            return
        if self.style.all_looks:
            self.lines += step.looks
        elif last and self.style.one_look is not None:
            self.lines.append(step.looks[self.style.one_look])
        if call.result is self.replay.watched and call.result:
            self.lines.append(self.watch(step))
        # The check may look at what the last op took.
        if not last or call.op == "free" or self.replay.watched:
            self.lines += [f"del {name}" for name in call.ended]

    def source_of(self, step: Step, last: bool) -> str:
        call, style = step.call, self.style
        if call.op == "host":
            past = style.boundary and call.request.get("misalign", 0) % style.boundary
            past = past if style.past is None else style.past
            return literals.host_source(call.result.name, call.request, past)
        if call.op in ("read", "raw") and last and self.check:
            return ""
        if call.op == "usage":
            return "\n".join(filter(None, [call.source, "gc.collect()"]))
        if call.op != "export":
            return call.source
        made, lines = call.result, [call.source]
        if not style.capsules:
            if step.refused or step.refusable or (last and self.kind in ABOUT_THE_LINE):
                return f"{call.source}\n{made}.__dlpack__()"
            own_view = call.operands[0].host and made is self.replay.watched
            return f"{call.source}.view()" if own_view else call.source
        if call.source == f"{made} = {made.exported}":
            lines = [f"{made} = Producer({made.exported})"]
        else:
            lines.append(f"{made} = Producer({made})")
        if made.exported.host and made.type not in NUMPY_TYPES:
            lines.append(f"{made}.tensor.code = {TYPES[made.type][0]}  # {made.type}")
        if call.request.get("null_pointer") and made.size == 0:
            lines.append(f"{made}.tensor.data = 0")
        elif step.byte_offset and call.request.get("byte_offset"):
            lines.append(f"{made}.tensor.data -= {step.byte_offset}")
            lines.append(f"{made}.tensor.byte_offset += {step.byte_offset}")
        return "\n".join(lines)

    def watch(self, step: Step) -> str:
        x = step.call.result
        if x.exported and self.style.capsules:
            return (
                f"calls = []\n{x}.tensor.deleter = deleter = type({x}.tensor.deleter)(calls.append)"
            )
        owner = f"{x} if {x}.base is None else {x}.base" if x.host else x
        return f"alive = weakref.ref({self.replay.borrowed or owner})"

    def ending(self) -> list[str]:
        x = self.replay.watched
        if not x:
            return [FAILS_HERE, self.check] if self.check else []
        lines = [] if self.lines[-1].endswith("gc.collect()") else ["gc.collect()"]
        if x.exported and self.style.capsules:
            count = 0 if self.kind == "held" else 1
            check = f'assert len(calls) == {count}, f"the deleter ran {{len(calls)}} times"'
            leave = [] if count else ["os._exit(0)  # before the deleter outlives Python"]
            return [*lines, FAILS_HERE, check, *leave]
        if self.kind == "held":
            return [*lines, FAILS_HERE, f'assert alive() is not None, "{x} was released too soon"']
        return [*lines, FAILS_HERE, f'assert alive() is None, "{x} was never released"']

    def text(self) -> str:
        text = "\n".join(self.lines) + "\n"
        # A descriptor that is only another name for its array need not have one.
        for step in self.replay.steps:
            made = step.call.result
            if step.call.op != "export" or f"{made} = {made.exported}" not in text.splitlines():
                continue
            if not self.replay.watched and f"del {made.exported}" not in text.splitlines():
                text = re.sub(rf"^({made} = {made.exported}|del {made})\n", "", text, flags=re.M)
                text = re.sub(rf"(?<![\w.]){made}\b", made.exported.name, text)
        return text


def bound_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name.partition(".")[0] for alias in statement.names]
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    names = (node for target in targets for node in ast.walk(target))
    return [n.id for n in names if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]


def needed(source: str, text: str) -> str:
    """The statements that bind what the text uses, or that bind nothing."""
    lines, kept, used = source.splitlines(keepends=True), "", names_in(text)
    for statement in reversed(ast.parse(source).body):
        names = bound_by(statement)
        if not names or used.intersection(names):
            first = min(n.lineno for n in [statement, *getattr(statement, "decorator_list", [])])
            whole = "".join(lines[first - 1 : statement.end_lineno]).rstrip("\n") + "\n"
            defines = isinstance(statement, ast.FunctionDef | ast.ClassDef)
            kept = (f"\n{whole}\n" if defines else whole) + kept
            used |= names_in(whole)
    return kept


def helpers(style: Style) -> str:
    held = inspect.getsource(producer).partition("a script holds.\n")[2]
    return literals.aligned_source(style.boundary or literals.BOUNDARY) + re.sub(
        r": Any| -> (Any|None)", "", held
    )


def compose(replay: Replay, request: Json, style: Style) -> Script:
    text = Body(replay, request, style).text()
    setup = needed(replay.setup, text)
    wanted = [line for key, line in replay.settings.items() if re.search(key, setup + text)]
    text = needed(helpers(style), text) + "\n" + "\n".join([*wanted, setup]) + "\n" + text
    standard = "".join(f"import {name}\n" for name in STANDARD if name in names_in(text))
    imports = needed(replay.imports, text).splitlines(keepends=True)
    imports = [line for line in imports if line not in standard.splitlines(keepends=True)]
    versions = f"Python {platform.python_version()}"
    if not replay.title.startswith("NumPy"):
        versions += f" and NumPy {np.__version__}"
    heading = [
        f"{replay.title} breaks {request['broken']}",
        request["message"][:300],
        request.get("blame", ""),
        f"Found by memspace, with {versions}. This exits with status 0 once it is fixed.",
    ]
    comment = "".join(f"# {line}\n" for part in heading for line in textwrap.wrap(part, 98))
    text = re.sub(r"\n{3,}", "\n\n", f"{comment}{standard}{''.join(imports)}\n{text}")
    before, _, after = text.rpartition(FAILS_HERE + "\n")
    before = before.replace(FAILS_HERE + "\n", "")
    return Script(before + after, before.count("\n") + 1)
