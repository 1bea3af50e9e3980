"""Runs the lines of all members in one namespace."""

from collections.abc import Callable
from typing import Any

from memspace.base import Array, host
from memspace.base.calls import Call, compiled
from memspace.base.host import Json
from memspace.base.session import LibraryError, Session
from memspace.exchange import handed
from memspace.exchange.adapter import Exchange
from memspace.exchange.capabilities import capabilities, declared_by
from memspace.exchange.writer import ExchangeWriter

PROMISED = "a plain DLPack tensor was refused"


class ExchangeSession(Session):
    adapter: Exchange
    writer: ExchangeWriter
    writer_class = ExchangeWriter

    def __init__(self, adapter: Exchange, on_via: Callable[[str], None] = lambda via: None) -> None:
        super().__init__(adapter, on_via)
        self.crossing: Call | None = None  # the one that is running
        adapter.gather_sources()
        binders: dict[str, Any] = {}
        for member in adapter.members:
            member.adapter.peek = adapter.peek
            self.types |= member.session.types
            for name, value in member.session.namespace.items():
                first = binders.setdefault(name, member)
                differs = first.session.namespace[name] is not value
                if differs and (first.adapter.imports, first.adapter.setup) != (
                    member.adapter.imports,
                    member.adapter.setup,
                ):
                    raise LookupError(
                        f"the adapters of {first.title} and {member.title} both define '{name}'; "
                        "rename it in the imports or the setup of one"
                    )
                self.namespace[name] = value

    def greeting(self) -> Json:
        members = self.adapter.members
        remarks = [line for member in members for line in member.greeting["remarks"]]
        return {
            "topology": {"name": "exchange"} | self.adapter.topology,
            "capabilities": capabilities(members),
            "remarks": list(dict.fromkeys(remarks)),
            "scripts": True,
        }

    def run(self, source: str, mode: str = "exec") -> Any:
        if not self.crossing:
            return super().run(source, mode)
        try:
            return eval(compiled(source, mode), self.namespace)
        except (NameError, SyntaxError):
            raise
        except Exception as error:
            # A foreign object may well lack an attribute, or not take an argument.
            raise LibraryError(source) from error

    def carry_out(self, call: Call) -> Json:
        self.crossing = call if self.writer.crosses(call) else None
        try:
            return super().carry_out(call)
        finally:
            self.crossing = None

    def perform(self, call: Call) -> Json:
        try:
            reply = super().perform(call)
        except KeyError as error:
            if not self.writer.crosses(call):
                raise
            # The result has a type that no member lists.
            raise LibraryError(call.source) from error
        if call.result and call.arrays and (span := self.writer.spans.get(call.arrays[0].name)):
            # A result that shows no address may lie anywhere in its source.
            self.writer.spans.setdefault(str(call.result), span)
        if "refused" in reply and self.writer.crosses(call) and self.is_promised(call):
            return {"broken": f"{PROMISED}: {reply['refused']}\nin {call.source}", "via": call.via}
        return reply

    def is_promised(self, call: Call) -> bool:
        """Whether it is the plainest DLPack tensor, of a type that the consumer declares."""
        x, consumer = call.operands[0], self.adapter.owner(call.result)
        if call.via != "dlpack" or call.request.keys() & {"convert", "layout"}:
            return False
        declared = declared_by(consumer, "import")
        if call.request.get("mode") != "may-alias" or not {"may-alias", x.type} <= declared:
            return False
        if consumer.own(call.result.space) != consumer.spaces[0]:
            return False
        try:
            return handed.by_dlpack(self.namespace[x.name], max_version=(1, 0)).is_plain()
        except Exception:  # noqa: BLE001
            return False

    def describe(self, x: Array) -> Json:
        seen = super().describe(x)
        if "address" in seen and "layout" in seen:
            # Every dense layout covers as much, and a packed one less.
            dense = host.dense_strides(seen["dims"], range(len(seen["dims"])))
            strides = seen["layout"].get("strides", dense)
            below, length = host.span(seen["dims"], strides)
            width = host.storage_dtype(seen["type"]).itemsize
            start = seen["address"] - below * width
            self.writer.spans[x.name] = range(start, start + length * width)
        return seen

    def reset(self, schedule: int) -> None:
        super().reset(schedule)
        self.writer.spans.clear()
