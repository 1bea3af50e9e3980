"""Tells an error in an adapter from its library's answer. docs/adapters.md gives the test."""

import dis
import inspect
import re
import sys
import threading
import traceback
from collections.abc import Iterator
from enum import Enum
from functools import cache
from types import CodeType, FrameType, FunctionType, ModuleType, TracebackType
from typing import Any

BASE_MODULES = {"adapter", "descriptor", "host", "refusal", "strided", "memspace"}
LINES = "__line__"  # the name of the module in which an adapter's lines run

# A C function leaves no frame, so only the wording tells these from what a C library raises.
WRONG_ARGUMENTS = re.compile(
    r"(unexpected|invalid) keyword argument|multiple values for|given by name"
    r"|missing (\d+ )?required|\) takes .*argument|expected .*\d arguments?, got"
    r"|invalid combination of arguments|incompatible (function|constructor) arguments"
)
WRONG_VALUE = re.compile(
    r"NoneType|object is not (callable|subscriptable|iterable)|has no len|unhashable"
    r"|unsupported operand|bad operand|not supported between|can only concatenate"
    r"|can't multiply sequence|cannot be interpreted as an integer|indices must be integers"
    r"|argument .*must be .*, not |'(tuple|bytes|str|int)' object does not support|invalid literal"
    r"|(list|tuple|string|bytearray) (assignment )?index out of range|pop from empty"
)


class Origin(Enum):
    LIBRARY = "the library raised it"
    RAISE = "the adapter raised it on purpose"
    MISTAKE = "the adapter ran into it"


def entries(error: BaseException) -> Iterator[TracebackType]:
    entry = error.__traceback__
    while entry:
        yield entry
        entry = entry.tb_next


def is_base(module: str | None) -> bool:
    return module in BASE_MODULES or (module or "").startswith("memspace.")


@cache
def is_adapter_module(name: str) -> bool:
    """A library does not import the base, so a module that does is part of an adapter."""
    if is_base(name) or name in ("__main__", LINES) or re.fullmatch(r"\w+_adapter", name):
        return True
    return any(
        is_base(value.__name__ if type(value) is ModuleType else value.__module__)
        for value in list(getattr(sys.modules.get(name), "__dict__", {}).values())
        if issubclass(type(value), ModuleType | FunctionType | type)
        and type(value).__module__ in ("builtins", "abc")
    )


def in_adapter(frame: FrameType) -> bool:
    return is_adapter_module(frame.f_globals.get("__name__", ""))


@cache
def instruction_at(code: CodeType, offset: int) -> str:
    before = (i.opname for i in dis.get_instructions(code) if i.offset <= offset)
    return ["", *before][-1]


def last_instruction(error: BaseException) -> str:
    """What the adapter's own code was doing."""
    entry = [entry for entry in entries(error) if in_adapter(entry.tb_frame)][-1]
    return instruction_at(entry.tb_frame.f_code, entry.tb_lasti)


def has_wrong_arguments(error: BaseException) -> bool:
    return type(error) is TypeError and bool(WRONG_ARGUMENTS.search(str(error)))


def only_relays(code: CodeType, error: BaseException) -> bool:
    """Whether a library's function did no more than pass on the adapter's name or arguments."""
    if isinstance(error, AttributeError):
        return code.co_name in ("__getattr__", "getattr")
    is_wrapper = code.co_flags & inspect.CO_VARARGS and code.co_flags & inspect.CO_VARKEYWORDS
    return has_wrong_arguments(error) and bool(is_wrapper or code.co_filename.endswith(".pyx"))


def origin(error: BaseException) -> Origin:
    frames = [entry.tb_frame for entry in entries(error)]
    while not in_adapter(frames[-1]):
        if not only_relays(frames.pop().f_code, error):
            return Origin.LIBRARY
    instruction = last_instruction(error)
    if instruction == "RAISE_VARARGS":
        return Origin.MISTAKE if isinstance(error, AssertionError) else Origin.RAISE
    return Origin.MISTAKE if is_mistake(error, instruction, frames[-1].f_code) else Origin.LIBRARY


def is_mistake(error: BaseException, instruction: str, code: CodeType) -> bool:
    """For an exception that has no frame of the library: it is Python's, or a C library's."""
    calls = "CALL" in instruction
    if isinstance(error, KeyError):
        return not calls or bool({"pop", "remove"} & set(code.co_names))
    if isinstance(error, AttributeError):
        if instruction == "STORE_ATTR":
            return "has no " in str(error)
        return not calls or "getattr" in code.co_names
    if isinstance(error, NameError | ZeroDivisionError):
        return not calls
    if isinstance(error, StopIteration | RecursionError | ImportError | SyntaxError):
        return True
    if instruction.startswith("UNPACK") or has_wrong_arguments(error):
        return True
    return type(error) in (TypeError, ValueError, IndexError) and bool(
        WRONG_VALUE.search(str(error))
    )


def report(error: BaseException) -> str:
    return "".join(traceback.format_exception(error))


def catch_unraisable() -> list[str]:
    """A list that gets the adapter's errors in finalizers, callbacks and threads, as they come."""
    caught: list[str] = []

    def hook(event: Any) -> None:
        error = event.exc_value
        if error is None or isinstance(error, SystemExit):
            return
        if has_wrong_arguments(error) or any(in_adapter(e.tb_frame) for e in entries(error)):
            caught.append(report(error))
        else:
            traceback.print_exception(error)

    sys.unraisablehook = threading.excepthook = hook
    return caught
