"""page_backend.py with a thread for each queue, at level 1. Its argument names a fault to plant."""

import json
import queue as fifo
import sys
import threading
import time

import page_backend

FAULT = "".join(sys.argv[1:])
page_backend.GREETING["capabilities"]["declared"]["busy"] = []


class Queue:
    def __init__(self):
        self.tasks = fifo.SimpleQueue()
        self.marks = [threading.Event(), threading.Event()]
        for mark in self.marks:
            mark.set()
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        for work, done in iter(self.tasks.get, None):
            work()
            done.set()

    def push(self, work):
        self.marks = [self.marks[-1], threading.Event()]
        self.tasks.put((work, self.marks[-1]))

    def mark(self, missed_under):
        return self.marks[0 if missed_under == FAULT else 1]


class Backend(page_backend.Backend):
    def later(self, queue, work):
        work() if queue is None else queue.push(work)

    def op_reset(self, schedule=0):
        self.op_sync()
        for queue in self.queues:
            queue.tasks.put(None)
        super().op_reset()

    def op_fill(self, queue=None, **keys):
        super().op_fill(queue=None if FAULT == "fill-overtakes" else queue, **keys)

    def op_queue(self, device):
        self.queues.append(Queue())
        return self.queues[-1]

    def op_busy(self, queue, seconds, holds=()):
        queue.push(lambda: time.sleep(seconds))

    def op_record(self, queue):
        return queue.mark("event-misses-last")

    def op_wait(self, event, queue):
        if FAULT != "wait-ignored":
            queue.push(event.wait)

    def op_sync(self, name=None):
        if name is None:
            for queue in self.queues:
                queue.marks[-1].wait()
        elif isinstance(what := self.named[name], Queue):
            what.mark("sync-misses-last").wait()
        else:
            what.wait()


backend = Backend()
for line in sys.stdin:
    print(json.dumps(backend.answer(**json.loads(line))), flush=True)
