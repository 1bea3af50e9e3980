"""page_backend.py with a thread for each queue, so that its races are real.

Its arguments are a fault to plant, and `gates` for `busy until=sync`. Without that it is a backend
of the first release, whose `busy` only sleeps.
"""

import json
import queue as fifo
import sys
import threading

import page_backend

# With how the id of the rule that each breaks starts.
FAULTS = {
    "wait-ignored": "order.",
    "event-misses-last": "order.",
    "sync-misses-last": "order.",
    "fill-overtakes": "order.",
    "host-read-late": "order.host",
    "freed-queue-drops-work": "order.",
    "freed-event-ends-waits": "order.",
    "free-poisons-at-once": "life.held",
    "free-reuses-at-once": "life.held",
}
WORDS = set(sys.argv[1:])


class Mark:
    """A point in a queue, and the gates that lie before it."""

    def __init__(self, gates=()):
        self.gates, self.reached = list(gates), threading.Event()

    def finish(self):
        for gate in reversed(self.gates):
            gate.set()
        self.reached.wait()


class Queue:
    def __init__(self):
        self.tasks, self.dropped = fifo.SimpleQueue(), False
        self.last = self.before_last = Mark()
        self.last.reached.set()
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        for work, mark in iter(self.tasks.get, None):
            if not self.dropped:
                work()
            mark.reached.set()

    def push(self, work, gates=()):
        self.before_last, self.last = self.last, Mark([*self.last.gates, *gates])
        self.tasks.put((work, self.last))

    def end(self, missed_under):
        return self.before_last if missed_under in WORDS else self.last


class Backend(page_backend.Backend):
    def __init__(self):
        super().__init__()
        self.freed = []

    def later(self, queue, work):
        work() if queue is None else queue.push(work)

    def transfer(self, source, target, queue, host_until):
        late = "host-read-late" in WORDS
        return super().transfer(source, target, queue, "done" if late else host_until)

    def op_reset(self, schedule=0):
        self.op_sync()
        for queue in self.queues:
            queue.tasks.put(None)
        super().op_reset()

    def op_alloc(self, **keys):
        made = super().op_alloc(**keys)
        for index, storage in enumerate(self.freed):
            if len(storage) >= len(made.storage):
                made.storage = self.freed.pop(index)
                break
        return made

    def op_put(self, source, space, device=None, layout=None, queue=None, host_until=None):
        target = self.op_alloc(type=source.type, dims=source.dims, space=space, layout=layout)
        return self.transfer(source, target, queue, host_until)

    def op_fill(self, queue=None, **keys):
        super().op_fill(queue=None if "fill-overtakes" in WORDS else queue, **keys)

    def op_free(self, name):
        what = self.named.pop(name)
        if isinstance(what, Queue):
            what.dropped = "freed-queue-drops-work" in WORDS
        elif isinstance(what, Mark):
            if "freed-event-ends-waits" in WORDS:
                what.reached.set()
        elif not what.is_host and not self.is_named(what.storage):
            if "free-poisons-at-once" in WORDS:
                what.storage[:] = b"\xdd" * len(what.storage)
            if "free-reuses-at-once" in WORDS:
                self.freed.append(what.storage)

    def is_named(self, storage):
        return any(getattr(other, "storage", None) is storage for other in self.named.values())

    def op_queue(self, device):
        self.queues.append(Queue())
        return self.queues[-1]

    def op_busy(self, queue, seconds, holds=(), until_sync=False):
        assert "gates" in WORDS or not until_sync
        gate = threading.Event()
        queue.push(lambda: gate.wait(seconds), [gate] if until_sync else [])

    def op_record(self, queue):
        return queue.end("event-misses-last")

    def op_wait(self, event, queue):
        if "wait-ignored" not in WORDS:
            queue.push(event.reached.wait, event.gates)

    def op_sync(self, name=None):
        if name is None:
            for queue in reversed(self.queues):
                queue.last.finish()
        elif isinstance(what := self.named[name], Queue):
            what.end("sync-misses-last").finish()
        else:
            what.finish()


if __name__ == "__main__":
    if not {*FAULTS, "gates"} >= WORDS:
        sys.exit(f"unknown among {WORDS}")
    capabilities = page_backend.GREETING["capabilities"]
    capabilities["declared"]["busy"] = []
    if "gates" in WORDS:
        capabilities["level"] = 2
        capabilities["declared"]["busy"] = ["until-sync"]
    backend = Backend()
    for line in sys.stdin:
        print(json.dumps(backend.answer(**json.loads(line))), flush=True)
