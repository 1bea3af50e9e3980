"""Hands each request to the member whose arrays it names, or writes the crossing."""

import zlib

from memspace.base import Array, Unsupported
from memspace.base.calls import Call, Writer
from memspace.base.host import Json
from memspace.exchange.adapter import Exchange
from memspace.exchange.member import Member


class ExchangeWriter(Writer):
    adapter: Exchange

    def __init__(self, adapter: Exchange) -> None:
        super().__init__(adapter)
        self.spans: dict[str, range] = {}  # the addresses that each array was seen to cover

    def has(self, method: str) -> bool:
        return any(member.writer.has(method) for member in self.adapter.members)

    def crosses(self, call: Call) -> bool:
        if call.op != "put" or call.operands[0].host:
            return False
        return self.adapter.owner(call.operands[0]) is not self.adapter.owner(call.result)

    def source_of(self, call: Call, keys: Json) -> str:
        exchange = self.adapter
        if "queue" in keys or call.op == "queue":
            raise Unsupported("a queue in an exchange")
        for member in exchange.members:
            member.adapter.result, member.adapter.schedule = exchange.result, exchange.schedule
        if self.crosses(call):
            return self.crossing(call, keys)
        arrays = [x for x in (*call.arrays, call.result) if isinstance(x, Array)]
        if not arrays:
            return exchange.settle()
        members = {exchange.owner(x) for x in arrays if not x.host}
        members |= {exchange.owners[keys[key]] for key in ("space", "device") if key in keys}
        if len(members) > 1:
            raise Unsupported(f"a {call.op} between two libraries")
        member = exchange.latest = members.pop() if members else exchange.owner(arrays[0])
        lacks = any(x.type not in member.adapter.types for x in arrays)
        if lacks and (call.op == "copy" or not all(x.host for x in arrays)):
            raise Unsupported(f"that type in {member.title}")
        if "target" in call.request or "buffer" in call.request:
            self.spare_immutable_arrays(call.operands[-1])
        own = (x for x in exchange.live if x.host or exchange.owner(x) is member)
        return member.source_of(call, keys, own)

    def spare_immutable_arrays(self, target: Array) -> None:
        written = self.spans.get(target.name, range(0))
        for x in self.adapter.live:
            owner, held = self.adapter.owner(x), self.spans.get(x.name, range(0))
            overlap = max(held.start, written.start) < min(held.stop, written.stop)
            if overlap and owner.immutable and not (x.exported or x).host:
                raise Unsupported(f"a write to the memory of an array of {owner.title}")

    def crossing(self, call: Call, keys: Json) -> str:
        """The consumer's line, on the producer's own object."""
        (x,), via = call.operands, call.request.get("via")
        producer, consumer = self.adapter.owner(x), self.adapter.owner(call.result)
        self.adapter.latest = consumer
        if call.donates or call.result.type not in consumer.adapter.types:
            raise Unsupported(f"a donation, or a type that {consumer.title} lacks")
        keys = {"mode": "copy"} | consumer.local_keys(keys)
        for name in self.spellings_from(consumer, via):
            spelling = consumer.takes[name]
            told = {"producer": producer.adapter.library} if "producer" in spelling.takes else {}
            usual = {"space": consumer.spaces[0]}
            if (line := spelling.write([producer.local(x)], keys | told, usual)) is not None:
                call.via, call.result.crossed = name, True
                return line
        raise Unsupported(f"{consumer.title} has no line that takes such an array")

    def spellings_from(self, consumer: Member, via: str | None) -> list[str]:
        """A campaign draws from the spellings of all members. Another's stands for one of these."""
        names = list(consumer.takes)
        first = names.index(via) if via in names else zlib.crc32((via or "").encode()) % len(names)
        return names[first:] + names[:first]
