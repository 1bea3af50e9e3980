"""Warp 1.20 reads the wrong memory after a byte offset or a stride of 2 GiB, which any later op
may be the first to show."""

from memspace.adapters.warp import Warp


class Near(Warp):
    undefined = {"*": [*Warp.undefined["*"], "byte-offset", "huge"]}
    declared = Warp.declared | {"*": [word for word in Warp.declared["*"] if word != "huge"]}
