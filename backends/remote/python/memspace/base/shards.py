"""What can be seen of a sharded array, one shard at a time."""

import dataclasses
from typing import TYPE_CHECKING

from memspace.base.arrays import Array
from memspace.base.host import Json, Unsupported

if TYPE_CHECKING:
    from memspace.base.session import Session


def holders_source(session: "Session", x: Array) -> str:
    if source := session.adapter.holders(x):
        return source
    raise Unsupported("the adapter does not show who holds the shards")


def holders(session: "Session", x: Array) -> dict[str, list[int] | None]:
    """Empty if the adapter cannot show the shards."""
    shown = session.adapter.holders(x) and session.writer.has("shard")
    return dict(session.run(holders_source(session, x), "eval")) if shown else {}


def shard_of(session: "Session", x: Array, device: str) -> Array:
    """Its name is an expression. Its extents and space are guesses until it has been described."""
    line, _ = session.writer.spellings.write("shard", {"op": "shard"}, [x], {"device": device}, {})
    return dataclasses.replace(x, name=line, sharding=None, addresses=frozenset())


def described(session: "Session", x: Array) -> list[Json]:
    """As in the protocol. The array learns its shards' addresses."""
    reports: list[Json] = []
    for device, start in holders(session, x).items():
        report = {"device": device} | ({} if start is None else {"start": list(map(int, start))})
        seen = session.describe(shard_of(session, x, device))
        if "space" not in seen and x.sharding:
            seen["space"] = dict(zip(x.sharding.devices, x.sharding.spaces)).get(device, x.space)
        reports.append(report | seen)
    x.addresses = frozenset(report["address"] for report in reports if "address" in report)
    return reports


def read_source(session: "Session", shard: Array) -> str:
    if not session.writer.has("read"):
        return shard.name
    return session.writer.spellings.write("read", {"op": "read"}, [shard], {}, {})[0]


def values(session: "Session", x: Array) -> list[Json]:
    return [
        {"device": on, "data": session.data_of(read_source(session, shard_of(session, x, on)))}
        for on in holders(session, x)
    ]
