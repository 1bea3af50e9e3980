"""The copy that dpnp 0.20 exports races with pending writes, and any later op may show it."""

from memspace.adapters.dpnp import Dpnp


class Waiting(Dpnp):
    def from_dlpack(self, descriptor, mode):
        return f"{self.settle()}\n{self.result} = {super().from_dlpack(descriptor, mode)}"
