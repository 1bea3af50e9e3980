"""Which exceptions refuse a request. docs/adapters.md gives the test."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from host import NUMPY_TYPES, Host, Json
from memspace import blame
from memspace.blame import Origin

NAMES = ("source", "target", "base", "patch", "owner", "descriptor", "name", "queue", "event")
DESCRIPTION = ("type", "dims", "layout", "space", "address")
CORE = {"put": "from-host", "read": "from-buffer"}


def is_one(
    error: Exception, op: str, request: Json, operands: Json, greeting: Callable[[], Json]
) -> bool:
    """A mistake refuses too, if it only shows that the request is one the adapter is not for."""
    return (
        blame.origin(error) != Origin.MISTAKE
        or lacks_key(error, request)
        or lacks_entry(error, request, operands)
        or any(
            takes_for_other_kind(error, operand) and not declares(greeting(), op, key, operand)
            for key, operand in operands.items()
        )
    )


def lacks_key(error: Exception, request: Json) -> bool:
    """The request's keys do not fit the op's method, or one to which it passes them with `**`."""
    if not blame.has_wrong_arguments(error) or blame.last_instruction(error) != "CALL_FUNCTION_EX":
        return False
    key = re.search(r"unexpected keyword argument '(\w+)'", str(error))
    return key[1] in request if key else len(list(blame.entries(error))) == 1


def lacks_entry(error: Exception, request: Json, operands: Json) -> bool:
    """A table has no entry for a name, type, space or other word of the request."""
    if not isinstance(error, KeyError | AttributeError):
        return False
    words: list[Any] = [value for value in request.values() if isinstance(value, str)]
    words += [getattr(x, key, None) for x in operands.values() for key in ("type", "dtype")]
    words += [dtype.name for type, dtype in NUMPY_TYPES.items() if type in map(str, words)]
    if isinstance(error, AttributeError):
        by_getattr = "CALL" in blame.last_instruction(error)
        return by_getattr and str(error.name).rpartition("_")[2] in map(str, words)
    words += [*(request.get(key) for key in NAMES), *request.get("holds", [])]
    if blame.is_base(list(blame.entries(error))[-1].tb_frame.f_globals["__name__"]):
        # A description may leave out what some op of the base needs.
        words += DESCRIPTION
    (key, *_) = error.args or (None,)
    return any(
        isinstance(part, np.dtype) or (part is not None and repr(part) in map(repr, words))
        for part in (key if isinstance(key, tuple) else (key,))
    )


def takes_for_other_kind(error: Exception, operand: Any) -> bool:
    """A host array was used as a buffer, or a buffer as a host array."""
    if isinstance(error, AttributeError):
        return error.obj is operand and (
            isinstance(operand, Host) or error.name in ("array", "type")
        )
    return isinstance(operand, Host) and bool(re.search(r"\bHost\b", str(error)))


def declares(greeting: Json, op: str, key: str, operand: Any) -> bool:
    """Whether the op is declared for this kind of operand."""
    kind = "host" if isinstance(operand, Host) else "buffer"
    feature = f"into-{kind}" if key == "target" else f"from-{kind}"

    def listed(table: str) -> bool:
        features = greeting.get("capabilities", {}).get(table, {})
        return feature in (*features.get("*", ()), *features.get(op, ()))

    return (listed("declared") or CORE.get(op) == feature) and not listed("undeclared")
