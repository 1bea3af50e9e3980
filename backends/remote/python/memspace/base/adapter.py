"""The class that an adapter subclasses."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from memspace.base.arrays import Array
from memspace.base.host import Json

# A mode, as the `copy` argument of the array API standard.
COPY = {"copy": True, "may-alias": None, "alias": False}

Table = Mapping[str, Sequence[str]]


class Adapter:
    """Turns ops into lines of Python, which memspace runs, and keeps for a finding's script.

    Each op is a method that returns source: `put`, `read`, `alloc`, `copy` and the others that
    docs/adapters.md lists. A method named `put_via_NAME` is one of several spellings.
    """

    library = ""  # its module
    title = ""  # in reports; by default, the module's name
    package = ""  # what pip calls it, likewise
    oldest: tuple[int, ...] = ()  # the first release that the lines run on

    # Source that runs once, in this order, after `import numpy as np`. A script has only what it
    # uses of them; and of the settings, those whose key, a regular expression, is found in it.
    imports = ""  # by default, of the library
    settings: Mapping[str, str] = {}
    setup = ""

    # The types, or a map from each to the source of the library's own name for it.
    types: Collection[str] = ("f32",)
    # As in the protocol. The tables add to what the methods imply.
    topology: Json = {  # noqa: RUF012
        "devices": [{"name": "cpu", "kind": "cpu", "default": "ram"}],
        "spaces": [{"name": "ram", "kind": "unpinned_host", "devices": ["cpu"]}],
    }
    declared: Table = {}
    undeclared: Table = {}
    undefined: Table = {}
    limits: Mapping[str, Mapping[str, int]] = {}
    sharing: Sequence[Sequence[str]] = ()
    compiled: Sequence[str] = ()
    remarks: Sequence[str] = ()

    slices_by_put = False  # a slice is a forced `put` of a subscript
    copies_host_arrays = False  # so a copy between two of them is the library's work too
    retired: Collection[str] = ()  # spellings that only a program without `via` may get
    weights: Mapping[str, int] = {}  # how often a campaign draws a spelling; by default 1
    loses_views: Collection[str] = ()  # the spellings of `compile` whose results never share
    session: type | None = None  # what runs the lines, for the adapter of an exchange

    # Set before each method is called.
    result = ""  # the variable that statements must bind, where one expression will not do
    schedule = 0
    live: Iterable[Any] = ()  # what the program's names stand for
    queued_operands: Sequence[Array] = ()  # for `on`: the arrays that the op is given
    queued_result: Array | None = None  # and the one that it will make
    tracing = False  # the line is for a compiled function; to keep it out, return None
    peek: Callable[[str], Any]  # evaluates an expression now, for a choice between lines

    def start(self) -> None:
        """Runs after the settings, and may set what depends on the machine.

        To say that the library cannot run here, it raises LookupError with the cure.
        """

    def usual(self, op: str, request: Json) -> Sequence[str]:
        """The spellings among which the schedule picks, without `via`. By default, the first."""
        return ()

    # What can be seen of a buffer: an expression, or None if the library does not tell.

    def shape(self, x: Array) -> str | None:
        return f"{x}.shape"

    def dtype(self, x: Array) -> str | None:
        """Its value is one of those that `types` maps to."""
        return f"{x}.dtype" if isinstance(self.types, Mapping) else None

    def address(self, x: Array) -> str | None:
        """Of the element at index 0."""
        return None

    def strides(self, x: Array) -> str | None:
        """In elements."""
        return None

    def byte_strides(self, x: Array) -> str | None:
        return None

    def order(self, x: Array) -> str | None:
        """The axes of a dense buffer, outermost first."""
        return None

    def space(self, x: Array) -> str | None:
        """Its name in the topology."""
        return None

    def alive(self, x: Array) -> str | None:
        """Whether it has outlived its donation."""
        return None

    def holders(self, x: Array) -> str | None:
        """For a sharded array: a dict from each device's name to its tile's start, or to None."""
        return None

    def borrowed(self, x: Array) -> str | None:
        """For a wrap: the object whose death is its release."""
        return None

    def types_of(self, x: Array) -> Collection[str]:
        return self.types

    def packed_bits(self, type: str) -> int | None:
        """The bits of an element, if buffers pack that type."""
        return None

    def cpu_reads(self, space: str) -> bool:
        """Whether memspace may look at the memory behind an address there."""
        return any(s["name"] == space and s["kind"] != "device" for s in self.topology["spaces"])

    def gpu_space(self, number: int) -> str:
        """Of a descriptor on that CUDA or ROCm device."""
        return f"hbm{number}"

    def on(self, queue: str) -> str | None:
        """A context manager, in which the line of a method that takes no `queue` is queued."""
        return None

    def settle(self) -> str | None:
        """A statement that waits for all the library's work."""
        return None

    def is_out_of_memory(self, error: BaseException) -> bool:
        return isinstance(error, MemoryError)
