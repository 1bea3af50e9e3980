"""MLX on the CPU. Its arrays are values: an assignment gives its target new memory."""

from memspace.base import COPY, Adapter, Array, Window, index_at, strided
from memspace.base.greeting import ON_HOST

NAMES = {type: name for type, name in strided.NUMPY_NAMES.items() if type != "c128"}


def operand(x: Array) -> str:
    """Without the type, NumPy's float64 becomes float32."""
    return f"{x}, mx.float64" if x.host and x.type == "f64" else x.name


class Mlx(Adapter):
    library, title, package, oldest = "mlx.core", "MLX", "mlx[cpu]", (0, 32)
    imports = "import mlx.core as mx"
    settings = {"": "mx.set_default_device(mx.cpu)"}  # noqa: RUF012
    types = {type: f"mx.{name}" for type, name in NAMES.items()}  # noqa: RUF012
    limits = {"*": {"extent": 2**31 - 1}}  # noqa: RUF012
    declared = {  # noqa: RUF012
        "*": [*ON_HOST, "empty", "scalar"],
        "host": ["readonly", "true-bytes"],
        "put": ["may-alias", "alias", "readonly", "true-bytes", *strided.CONVERSIONS],
        "slice": ["negative-positions", "repeated-positions", "position-types"],
        "compute": ["widen"],
        "export": ["byte-offset", "null-pointer"],
        "import": ["may-alias", "alias", "byte-offset", "null-pointer"],
    }
    undeclared = {  # noqa: RUF012
        "*": ["big-endian"],
        "compute": strided.not_computed(NAMES),
        "alloc": ["permuted"],
        "raw": ["from-buffer"],
        **{op: ["negative-strides"] for op in ("put", "import", "update")},
    }
    # No MLX call writes to an array's memory, so a copy may keep strides that make its elements
    # overlap. from_dlpack cannot be told to keep float64.
    undefined = {  # noqa: RUF012
        "*": ["write-shared"],
        "put": ["zero-strides"],
        "update": ["zero-strides"],
        "import": ["zero-strides", "f64"],
    }
    compiled = ("compiled",)

    def address(self, x: Array) -> str | None:
        # These may share memory with an operand, since no MLX call would write to either.
        return None if x.made_by in ("slice", "update") else f"np.asarray({x}).ctypes.data"

    def byte_strides(self, x: Array) -> str:
        return f"memoryview({x}).strides"

    def settle(self) -> str:
        return "mx.synchronize()"

    def alloc(self, type: str, dims: tuple[int, ...]) -> str:
        return f"mx.zeros({dims}, mx.{NAMES[type]})"

    def put_via_asarray(self, x: Array, mode: str, convert: str | None) -> str:
        arguments = f"{x}, mx.{NAMES[convert]}" if convert else operand(x)
        return f"mx.asarray({arguments}, copy={COPY[mode]})"

    def put_via_array(self, x: Array, mode: str) -> str | None:
        return f"mx.array({operand(x)})" if mode == ("copy" if x.host else "may-alias") else None

    def put_via_astype(self, x: Array, mode: str, convert: str | None) -> str | None:
        fits = convert and convert != x.type and mode != "alias" and not x.host
        return f"{x}.astype(mx.{NAMES[convert]})" if convert and fits else None

    def put_via_contiguous(self, x: Array, mode: str) -> str | None:
        return f"mx.contiguous({x})" if mode == "may-alias" and not x.host else None

    def put_via_from_dlpack(self, x: Array, mode: str) -> str | None:
        fits = operand(x) == x.name and not x.encoded and not self.tracing
        return self.from_dlpack(x, mode) if fits else None

    def slice_via_index(self, x: Array, window: Window) -> str | None:
        return None if x.host else x[window]

    def slice_via_slice(self, x: Array, window: Window) -> str | None:
        return None if x.host else f"mx.slice({x}, {self.start_of(window.start)}, {window.size})"

    def take_via_index(self, x: Array, at: Array, axis: int) -> str | None:
        return None if x.host or at.host else f"{x}[{index_at(at, axis)}]"

    def take_via_take(self, x: Array, at: Array, axis: int) -> str | None:
        return None if x.host or at.host else f"mx.take({x}, {at}, {axis})"

    def update_via_slice_update(self, x: Array, patch: Array, start: list[int]) -> str | None:
        line = f"mx.slice_update({x}, {patch}, {self.start_of(start)})"
        return None if x.host or patch.host else line

    def update_via_setitem(self, x: Array, patch: Array, start: list[int]) -> str:
        window = Window(start, list(patch.dims))
        return f"{self.result} = mx.array({operand(x)})\n{self.result}[{window}] = {patch}"

    def start_of(self, start: list[int]) -> str:
        return f"mx.array({start}, mx.int32), {list(range(len(start)))}"

    def compute(self, x: Array, widen: str | None) -> str | None:
        return None if x.host else f"{x}{f'.astype(mx.{NAMES[widen]})' if widen else ''} + 1"

    def export(self, x: Array) -> str:
        return f"{x}"

    def compile(self, function: str, inputs: list[Array]) -> str:
        return f"mx.compile({function})({', '.join(map(str, inputs))})"

    def from_dlpack(self, descriptor: Array, mode: str) -> str:
        return f"mx.from_dlpack({descriptor}, copy={COPY[mode]})"
