"""A backend with views, queues and colors that uses no fact but those of docs/protocol.md.

Its queues do their work as late as the page allows. `page_backend.py late` does it later still.
"""

import itertools
import json
import math
import sys
from dataclasses import dataclass, field, replace

WIDTHS = {"u8": 1, "u16": 2, "u32": 4}
COLORS = {"ram": 5, "mem": 0, "fast": 1}
FEATURES = """from-host from-buffer into-host into-buffer same-space cross-space permuted strided
    negative-strides zero-strides odd-strides misaligned empty scalar window clamp overlap queued
    host-until-done select transpose reshape broadcast retype bitcast refuse-view refuse-space"""
OPS = "alloc view copy fill slice queue record wait sync describe"
GREETING = {
    "version": 1,
    "topology": {
        "devices": [{"name": "cpu", "kind": "cpu"}, {"name": "dev", "kind": "tpu"}],
        "spaces": [
            {"name": "ram", "kind": "unpinned_host", "devices": ["cpu"]},
            {"name": "mem", "kind": "device", "devices": ["dev"], "capacity": "64 MiB"},
            {"name": "fast", "kind": "device", "devices": ["dev"], "color": 1},
        ],
    },
    "capabilities": {
        "types": list(WIDTHS),
        "declared": {"*": [*FEATURES.split(), "layout"], **{op: [] for op in OPS.split()}},
        "undeclared": {"read": ["layout"]},
    },
}


class Refused(Exception):
    pass


def require(condition):
    if not condition:
        raise Refused


@dataclass
class Array:
    storage: bytearray
    first: int  # the byte of the element at index 0
    type: str
    dims: list
    strides: list
    space: str
    is_host: bool = False

    def offsets(self):
        """Of each element in row-major order, counted in elements from the first."""
        if 0 in self.dims:
            return []
        axes = ([i * stride for i in range(n)] for n, stride in zip(self.dims, self.strides))
        return list(map(sum, itertools.product(*axes)))

    def places(self):
        width = WIDTHS[self.type]
        return [slice(self.first + o * width, self.first + (o + 1) * width) for o in self.offsets()]

    def read(self):
        return [self.storage[place] for place in self.places()]

    def write(self, values):
        for place, value in zip(self.places(), values):
            self.storage[place] = value

    def part(self, window):
        if window is None:
            return self
        size = window["size"]
        start = [max(0, min(s, d - n)) for s, d, n in zip(window["start"], self.dims, size)]
        return select(self, start, size, [1] * len(size))


@dataclass
class Queue:
    work: list = field(default_factory=list)
    done: int = 0

    def run(self, until):
        while self.done < until:
            self.done += 1
            self.work[self.done - 1]()


def strides_of(dims, layout, space):
    require(layout.keys() <= {"strides", "minor_to_major", "color"})
    require(layout.get("color", COLORS[space]) == COLORS[space])
    order = layout.get("minor_to_major") or list(range(len(dims)))[::-1]
    dense = [math.prod(dims[a] for a in order[: order.index(axis)]) for axis in range(len(dims))]
    return layout.get("strides", [0] * len(dims) if 0 in dims else dense)


def allocate(type, dims, space, layout):
    require(type in WIDTHS)
    strides = strides_of(dims, layout or {}, space)
    reach = [0 if 0 in dims else (n - 1) * s * WIDTHS[type] for n, s in zip(dims, strides)]
    storage = bytearray(sum(map(abs, reach)) + WIDTHS[type])
    return Array(storage, -sum(r for r in reach if r < 0), type, dims, strides, space)


def select(x, start, size, step):
    require(len(start) == len(size) == len(step) == len(x.dims) and 0 not in step)
    for first, n, by, extent in zip(start, size, step, x.dims):
        require(n == 0 or (0 <= first < extent and 0 <= first + (n - 1) * by < extent))
    skipped = sum(first * stride for first, stride in zip(start, x.strides)) * WIDTHS[x.type]
    strides = [stride * by if n > 1 else 0 for stride, by, n in zip(x.strides, step, size)]
    return replace(x, first=x.first + skipped, dims=size, strides=strides)


def transpose(x, axes):
    require(sorted(axes) == list(range(len(x.dims))))
    return replace(x, dims=[x.dims[a] for a in axes], strides=[x.strides[a] for a in axes])


def reshape(x, dims):
    require(math.prod(dims) == math.prod(x.dims))
    offsets, dense = x.offsets(), strides_of(dims, {}, x.space)
    strides = [offsets[step] if n > 1 and offsets else 0 for n, step in zip(dims, dense)]
    view = replace(x, dims=dims, strides=strides)
    require(view.offsets() == offsets)
    return view


def broadcast(x, dims):
    added = len(dims) - len(x.dims)
    require(added >= 0 and all(old in (1, new) for old, new in zip(x.dims, dims[added:])))
    strides = [stride if n > 1 else 0 for n, stride in zip(x.dims, x.strides)]
    return replace(x, dims=dims, strides=[0] * added + strides)


def retype(x, type):
    require(type in WIDTHS)
    old, new = WIDTHS[x.type], WIDTHS[type]
    if old == new:
        return replace(x, type=type)
    require(x.dims and x.dims[-1] * old % new == 0)
    if 0 not in x.dims:
        require(x.dims[-1] == 1 or x.strides[-1] == 1)
        require(all(n == 1 or s * old % new == 0 for n, s in zip(x.dims[:-1], x.strides)))
    strides = [*(stride * old // new for stride in x.strides[:-1]), 1]
    return replace(x, type=type, dims=[*x.dims[:-1], x.dims[-1] * old // new], strides=strides)


def bitcast(x, type, dims, layout=None):
    count = math.prod(x.dims)
    require(type in WIDTHS and math.prod(dims) * WIDTHS[type] == count * WIDTHS[x.type])
    require(sorted(x.offsets()) == list(range(count)))
    return replace(x, type=type, dims=dims, strides=strides_of(dims, layout or {}, x.space))


VIEWS = {view.__name__: view for view in (select, transpose, reshape, broadcast, retype, bitcast)}


class Backend:
    def __init__(self):
        self.named, self.queues = {}, []

    def later(self, queue, work):
        if queue is None:
            work()
        else:
            queue.work.append(work)

    def transfer(self, source, target, queue, host_until):
        if source.is_host and host_until != "done" and sys.argv[1:] != ["late"]:
            values = source.read()
            self.later(queue, lambda: target.write(values))
        else:
            self.later(queue, lambda: target.write(source.read()))
        return target

    def op_hello(self, version):
        return GREETING

    def op_reset(self, schedule=0):
        self.__init__()

    def op_host(self, type, dims, space, data, layout=None, misalign=0):
        array, values = allocate(type, dims, space, layout), bytes.fromhex(data)
        array.write(values[i : i + WIDTHS[type]] for i in range(0, len(values), WIDTHS[type]))
        return replace(array, is_host=True)

    def op_alloc(self, type, dims, space, device=None, layout=None):
        return allocate(type, dims, space, layout)

    def op_put(self, source, space, device=None, layout=None, queue=None, host_until=None):
        target = allocate(source.type, source.dims, space, layout)
        return self.transfer(source, target, queue, host_until)

    def op_slice(self, source, window, space=None, device=None, layout=None, queue=None):
        return self.op_put(source.part(window), space or source.space, None, layout, queue, "done")

    def op_copy(
        self, source, target, source_window=None, target_window=None, queue=None, host_until=None
    ):
        self.transfer(source.part(source_window), target.part(target_window), queue, host_until)

    def op_fill(self, target, type, value, window=None, queue=None):
        self.later(queue, lambda: target.part(window).write(itertools.repeat(bytes.fromhex(value))))

    def op_view(self, source, how, **keys):
        require(how in VIEWS)
        return VIEWS[how](source, **keys)

    def op_read(self, source):
        return {"data": b"".join(source.read()).hex()}

    def op_describe(self, source):
        layout = {"strides": source.strides, "color": COLORS[source.space]}
        return {"type": source.type, "dims": source.dims, "space": source.space, "layout": layout}

    def op_free(self, name):
        del self.named[name]

    def op_queue(self, device):
        self.queues.append(Queue())
        return self.queues[-1]

    def op_record(self, queue):
        return queue, len(queue.work)

    def op_wait(self, event, queue):
        queue.work.append(lambda: Queue.run(*event))

    def op_sync(self, name=None):
        for what in self.queues if name is None else [self.named[name]]:
            Queue.run(*(self.op_record(what) if isinstance(what, Queue) else what))

    def answer(self, op, result=None, **keys):
        for key in keys.keys() & {"source", "target", "queue", "event"}:
            keys[key] = self.named[keys[key]]
        try:
            made = getattr(self, f"op_{op}")(**keys)
        except (Refused, AttributeError, TypeError) as error:
            return {"refused": repr(error)}
        if result is None:
            return made or {}
        self.named[result] = made
        return self.op_describe(made) if isinstance(made, Array) else {}


if __name__ == "__main__":
    backend = Backend()
    for line in sys.stdin:
        print(json.dumps(backend.answer(**json.loads(line))), flush=True)
