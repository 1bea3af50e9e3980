"""The least that a third party's adapter of level 1 can be: `serve.py least`.

Frozen: it stands for released clients, so never edit it. If a test of it fails, fix memspace.

It declares only the core, describes nothing, and lets every other request fail as it may.
"""

from adapter import Adapter


class LeastAdapter(Adapter[bytes]):
    types = ["f32"]

    def greeting(self):
        return {"capabilities": {"undefined": {"*": ["clamp"]}}}

    def describe_buffer(self, buffer):
        return {}

    def read_buffer(self, buffer):
        return buffer

    def op_put(self, source, space, device=None):
        return source.array.tobytes()


def make():
    return LeastAdapter()
