"""Two bugs of dpnp 0.20 that any later op may show: the copy that it exports races with pending
writes, and a write under a mask with true bytes other than 1 reaches past its values."""

from memspace.adapters.dpnp import Dpnp


class Careful(Dpnp):
    undefined = Dpnp.undefined | {"*": ["true-bytes"]}

    def from_dlpack(self, descriptor, mode):
        return f"{self.settle()}\n{self.result} = {super().from_dlpack(descriptor, mode)}"
