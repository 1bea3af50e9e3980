"""What the libraries with CUDA streams have in common."""

from collections.abc import Sequence

from memspace.base.adapter import Adapter
from memspace.base.arrays import Array
from memspace.base.greeting import joined

QUEUED = ("put", "copy", "fill", "slice", "compute")
# No library tells a clock rate in all its releases, and a stall need not be exact.
CYCLES_A_SECOND = 2e9
LONGEST_STALL = 1.0


class OnStreams(Adapter):
    """A queue is a stream of its GPU; the CPU's is one of the first GPU.

    The adapter's `setup` defines `on_LIBRARY_stream(stream, gpus, *arrays)`, a context manager for
    work on those GPUs and arrays, and a list `held`, of what pending work needs kept alive.
    """

    gpus = 0

    def declare_streams(self) -> None:
        if not self.gpus:
            for method in ("make_queue", "record", "wait", "sync", "busy"):
                setattr(self, method, None)
            return
        self.declared = joined(self.declared, {op: ["queued"] for op in QUEUED})
        # A descriptor is made and lent without a stream.
        self.undefined = joined(self.undefined, {op: ["queued"] for op in ("export", "import")})

    def gpu_of(self, device: str) -> int:
        return int(device.removeprefix("gpu")) if device.startswith("gpu") else 0

    def stream_context(self, queue: str, arrays: Sequence[Array], made: Array | None = None) -> str:
        spaces = {x.space for x in (*arrays, made) if x} - {"ram"}
        gpus = sorted(int(space.removeprefix("hbm")) for space in spaces)
        operands = "".join(f", {x}" for x in arrays if x.space != "ram")
        return f"on_{self.library}_stream({queue}, {gpus}{operands})"

    def on(self, queue: str) -> str | None:
        context = self.stream_context(queue, self.queued_operands, self.queued_result)
        return context if self.gpus else None

    def spin(self, cycles: int) -> str:
        """A statement that occupies the current stream."""
        raise NotImplementedError

    def busy(self, queue: str, seconds: float, holds: Sequence[Array] | None) -> str:
        cycles = int(min(seconds, LONGEST_STALL) * CYCLES_A_SECOND)
        return f"with {self.stream_context(queue, holds or ())}:\n    {self.spin(cycles)}"

    def wait(self, event: str, queue: str) -> str:
        return f"{queue}.wait_event({event})"

    def sync(self, queue_or_event: str) -> str:
        return f"{queue_or_event}.synchronize()"
