"""PyTorch 2.16 keeps the new shape after it refuses to resize memory that it shares, so the next
write corrupts its heap."""

from memspace.adapters.torch import PyTorch


class NoSharedResize(PyTorch):
    def start(self):
        super().start()
        self.undefined = self.undefined | {"resize": ["other-holders"]}
