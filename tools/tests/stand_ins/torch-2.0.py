"""PyTorch 2.0 ignores a descriptor's byte offset, and so corrupts its heap."""

from memspace.adapters.torch import PyTorch


class NoOffsets(PyTorch):
    def start(self):
        super().start()
        self.undefined = {"*": [*self.undefined["*"], "byte-offset"]}
