"""The adapter of toy_library.py."""

import memspace


class Toy(memspace.Adapter):
    library, title = "toy_library", "Toy"
    imports = "import toy_library as toy"
    settings = {"np.int32": "toy.kept.clear()  # only integers need this"}
    setup = "unused = 1\nfar = 'far'\nram = 'ram'"
    types = {"u8": "np.dtype('uint8')", "s32": "np.dtype('int32')", "f32": "np.dtype('float32')"}
    topology = {
        "devices": [{"name": "cpu", "kind": "cpu", "default": "ram"}],
        "spaces": [
            {"name": n, "kind": "unpinned_host", "devices": ["cpu"]} for n in ("ram", "far")
        ],
    }
    declared = {
        "*": ["permuted", "strided", "misaligned", "write-shared"],
        "put": ["alias", "layout"],
        "copy": ["refuse-shape"],
        "fill": ["queued"],
        "import": ["may-alias", "byte-offset"],
        "export": ["byte-offset"],
    }
    undeclared = {"copy": ["from-host", "into-host"]}
    limits = {"put": {"rank": 2}}
    sharing = [["far", "ram"]]

    def put_via_array(self, x, space, mode, layout):
        if layout and not (layout.row_major or layout.column_major):
            return None
        order = f", order={'C' if layout.row_major else 'F'!r}" if layout else ""
        copy = memspace.COPY[mode] if space in (x.space, "ram") else True
        if mode == "alias" and copy:
            return None
        return f"toy.array({x}, {space}, copy={copy}{order})"

    def put_via_clone(self, x):
        return f"toy.clone({x})" if x.space == "ram" else None

    def read(self, x):
        return f"{x}.numpy()"

    def copy(self, x, y):
        return None if x.host or y.host else f"toy.assign({y}, {x})"

    def fill(self, x, value):
        return f"toy.later({x if x.host else f'{x}.data'}.fill, {value})"

    def export(self, x):
        return f"{x}"

    def from_dlpack(self, descriptor, mode):
        shared = f"toy.from_dlpack({descriptor})"
        return f"toy.array({shared})" if mode == "copy" else shared

    def address(self, x):
        return f"{x}.address"

    def byte_strides(self, x):
        return f"{x}.strides"

    def space(self, x):
        return f"{x}.space"


class Queued(Toy):
    def make_queue(self):
        return "toy.Stream()"

    def on(self, queue):
        return queue

    def record(self, queue):
        return f"{queue}.record()"

    def wait(self, event, queue):
        return f"{queue}.wait_for({event})"

    def sync(self, queue_or_event):
        return f"{queue_or_event}.wait()"

    def busy(self, queue, seconds, holds):
        return f"{queue}.work.append(lambda held={holds}: None)"

    def settle(self):
        return "toy.wait_for_all()"


make = Queued
