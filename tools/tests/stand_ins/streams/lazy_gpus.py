"""Two pretended GPUs, whose streams run nothing until the host waits for it."""

import contextlib
from collections import deque

import numpy as np

COUNT = 2


class Event:
    def __init__(self, stream):
        self.stream, self.position = stream, stream.done + len(stream.work)

    def synchronize(self):
        while self.stream.done < self.position:
            self.stream.work.popleft()()
            self.stream.done += 1


class Stream:
    def __init__(self, gpu):
        self.gpu, self.work, self.done = gpu, deque(), 0
        streams.append(self)

    def wait_event(self, event):
        self.work.append(event.synchronize)

    def synchronize(self):
        Event(self).synchronize()


streams = []
current = {}  # a stream for each GPU


@contextlib.contextmanager
def using(stream):
    before, current[stream.gpu] = current[stream.gpu], stream
    yield
    current[stream.gpu] = before


def synchronize(gpu):
    for stream in streams:
        if stream.gpu == gpu:
            stream.synchronize()


def copy(target, source, gpu):
    """On that GPU's current stream. Both are NumPy arrays."""
    current[gpu].work.append(lambda: np.copyto(target, source))


def download(values, gpu):
    current[gpu].synchronize()
    return values.copy()
