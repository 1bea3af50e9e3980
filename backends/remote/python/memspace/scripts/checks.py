"""The last lines of a script: a failure's claim, as an assertion."""

import contextlib
import dataclasses
from collections.abc import Mapping

import numpy as np

from memspace.base import host, looking, shards
from memspace.base.arrays import Array, dtype_source
from memspace.base.calls import Call
from memspace.base.host import Json, Unsupported
from memspace.base.session import Session
from memspace.scripts.literals import array_source


class Checks:
    """Each method is a kind of claim, and is called once the failing op has run."""

    def __init__(self, session: Session, claim: Json, call: Call, arrays: dict[str, Array]) -> None:
        self.session, self.claim, self.call = session, claim, call
        self.whole = arrays[claim["array"]]
        self.x = self.shard(self.whole, claim.get("device"))
        self.other = self.shard(
            arrays.get(claim.get("other", ""), self.x), claim.get("other_device")
        )

    def shard(self, x: Array, device: str | None) -> Array:
        if not (x.sharding and device):
            return x
        shard = shards.shard_of(self.session, x, device)
        self.session.describe(shard)
        return shard

    def devices(self) -> str:
        source = shards.holders_source(self.session, self.whole)
        return self.equal(f"sorted({source})", str(sorted(self.claim["space"].split(", "))))

    def start(self) -> str:
        source = shards.holders_source(self.session, self.whole)
        return self.equal(f'list({source}["{self.claim["device"]}"])', str(self.claim["index"]))

    def sights(self, x: Array) -> dict[str, str]:
        if x.exported:
            # A script sees a descriptor through NumPy if it is in doubt, and else as its array.
            array = x.exported if x.exported.name in self.session.namespace else x
            name = f"np.from_dlpack({x})" if x is self.x else array.name
            x = dataclasses.replace(x.exported, name=name, host=x.exported.host or x is self.x)
        return looking.sights(self.session.adapter, x)

    def sight(self, name: str, x: Array | None = None) -> str:
        if source := self.sights(x or self.x).get(name):
            return source
        raise Unsupported(f"the adapter does not show the {name} of a buffer")

    def other_plus(self, distance: int) -> str:
        return self.sight("address", self.other) + (f" + {distance}" if distance else "")

    def distinct(self) -> str:
        if self.x.exported and (check := self.export_has_other_values()):
            return check
        distance = (self.x.address or 0) - (self.other.address or 0)
        return (
            f"assert {self.sight('address')} != {self.other_plus(distance)}, "
            f'"{self.x} shares memory with {self.other}"'
        )

    def export_has_other_values(self) -> str:
        """That an export shares is wrong only for a lazy view, and its values say so best."""
        with contextlib.suppress(Exception):
            read = {"op": "read", "source": self.call.request["source"]}
            own = self.session.writer.write(read, self.session.named, "").source
            got = f"np.from_dlpack({self.x})"
            if not self.session.run(f"np.array_equal({got}, {own}, equal_nan=True)", "eval"):
                return f"np.testing.assert_array_equal({got}, {own})"
        return ""

    def shares(self) -> str:
        return (
            f"assert {self.sight('address')} == {self.other_plus(self.claim.get('offset', 0))}, "
            f'"{self.x} does not share the memory of {self.other}"'
        )

    def aligned(self) -> str:
        return f"assert {self.sight('address')} % {self.claim['offset']} == 0"

    def equal(self, source: str, expected: str) -> str:
        return f"got = {source}\nassert got == {expected}, got"

    def space(self) -> str:
        return self.equal(self.sight("space"), f'"{self.claim["space"]}"')

    def shape(self) -> str:
        dims, types = tuple(self.claim.get("dims", ())), self.session.adapter.types_of(self.x)
        if dims != self.x.dims or not isinstance(types, Mapping) or self.x.exported:
            return self.equal(f"tuple({self.sight('shape')})", str(dims))
        return self.equal(self.sight("dtype"), types[self.claim["type"]])

    def layout_is(self, strides: list[int]) -> tuple[str, str]:
        """An expression, and its value under those strides. An axis of one element has no say."""
        sights, axes = self.sights(self.x), [a for a, n in enumerate(self.x.dims) if n > 1]
        whole = len(axes) == len(strides)
        if source := sights.get("order"):
            order = sorted(axes, key=lambda axis: -strides[axis])
            return f"[a for a in {source} if a in {axes}]" if not whole else f"list({source})", str(
                order
            )
        width = 1 if "strides" in sights else host.storage_dtype(self.x.type).itemsize
        source = sights.get("strides") or self.sight("byte_strides")
        seen = f"list({source})" if whole else f"[{source}[a] for a in {axes}]"
        return seen, str([strides[axis] * width for axis in axes])

    def strides(self) -> str:
        return self.equal(*self.layout_is(self.claim.get("strides", [])))

    def spread(self) -> str:
        source, wrong = self.layout_is(looking.strides_in(self.session.describe(self.x)))
        return f'assert {source} != {wrong}, "its elements overlap each other"'

    def consumed(self) -> str:
        return f'assert not ({self.session.adapter.alive(self.x)}), "{self.x} is still alive"'

    def size(self) -> str:
        return self.equal(
            f"np.asarray({self.call.source}).nbytes", str(self.claim.get("offset", 0))
        )

    def in_memory(self) -> str:
        """Binds `got` to what the memory holds, by the layout that the library reports."""
        sights, dtype = self.sights(self.x), host.storage_dtype(self.x.type)
        if "order" in sights:
            steps = f"order = {sights['order']}\n"
            steps += f"dense = np.empty([{self.x.dims}[a] for a in order], {dtype_source(dtype)})\n"
            steps += "strides = dense.transpose(np.argsort(order)).strides"
        elif "strides" in sights:
            steps = f"strides = np.multiply({sights['strides']}, {dtype.itemsize}).astype(int)"
        else:
            steps = f"strides = {self.sight('byte_strides')}"
        return (
            f"# What the memory holds, by the layout that {self.x} reports.\n{steps}\n"
            f"first = (ctypes.c_char * {dtype.itemsize}).from_address({self.sight('address')})\n"
            f"got = np.lib.stride_tricks.as_strided(np.frombuffer(first, {dtype_source(dtype)}), "
            f"{self.x.dims}, strides)"
        )

    def values(self) -> str:
        dtype, index = host.storage_dtype(self.x.type), self.claim.get("index")
        expected = np.frombuffer(bytes.fromhex(self.claim["data"]), dtype)
        expected = expected.reshape(self.x.dims if index is None else ())
        lines, got = [], self.call.source
        if self.x is not self.whole:
            got = shards.read_source(self.session, self.x)
        if self.call.op == "raw":
            made = f"got = np.asarray({got}).view({dtype_source(dtype)}).reshape({self.x.dims})"
            lines, got = [made if got else self.in_memory()], "got"
        elif not (self.x.host or self.is_numpy(got)):
            got = f"np.asarray({got})"
        if self.x.type not in host.NUMPY_TYPES:
            got += f".view({dtype_source(dtype)})"
        if bits := self.session.adapter.packed_bits(self.x.type):
            got = f"({got} & {2**bits - 1})"
        if index:
            got += f"[{', '.join(map(str, index))}]"
        source = array_source(expected)
        if dtype.kind in "fc" and not (np.isfinite(expected).all() and self.differs(got, expected)):
            # Only the bits tell one NaN, or one zero, from another.
            check = self.equal(f"{got}.tobytes().hex()", f"{source}.tobytes().hex()")
            return "\n".join([*lines, check])
        if dtype.kind == "b":
            got += "" if self.differs(got, expected) else ".view(np.uint8)"
        return "\n".join([*lines, f"np.testing.assert_array_equal({got}, {source})"])

    def is_numpy(self, source: str) -> bool:
        return bool(self.session.run(f"type({source}) is np.ndarray", "eval"))

    def differs(self, got: str, expected: host.Array) -> bool:
        return self.call.op == "raw" or not np.array_equal(self.session.run(got, "eval"), expected)
