"""`planting_proxy.py RULE COMMAND...` passes the protocol on to COMMAND, and breaks RULE.

Each fault uses only the ops that it is sent, so it fits under any backend, and it leaves alone what
touches host arrays only. It takes a step and gives a reply, or None to pass the step on.
"""

import json
import re
import subprocess
import sys
from dataclasses import dataclass

OPERANDS = ("source", "base", "owner", "descriptor", "patch", "target", "name", "buffer", "at")
TRANSFERS = ("put", "copy", "slice", "update", "import")
REFUSAL = {"refused": "planted"}


@dataclass(eq=False)
class Array:
    of_runtime: bool  # a buffer, or a descriptor of one
    said: dict  # by the request that made it, and then by the reply
    root: "Array" = None  # the array whose storage it has
    alive: bool = True
    garbled: bool = False  # reading it gives wrong values from now on


def ask(request):
    print(json.dumps(request), file=backend.stdin, flush=True)
    return json.loads(backend.stdout.readline())


class Step:
    def __init__(self, request):
        self.request, self.op, self.mode = request, request["op"], request.get("mode")
        self.operands = [arrays[request[key]] for key in OPERANDS if request.get(key) in arrays]
        self.source = self.operands[0] if self.operands else None
        self.target = arrays.get(request.get("target"))
        makes_buffer = "result" in request and self.op not in ("host", "view", "export")
        self.of_runtime = makes_buffer or any(array.of_runtime for array in self.operands)
        self.host_only = not self.of_runtime and bool(self.operands or self.op == "host")
        self.garbles = []
        self.garbles_output = False

    def forward(self, **changes):
        return ask({k: v for k, v in (self.request | changes).items() if v is not None})

    def note(self, reply):
        done = not {"refused", "out_of_memory", "broken"} & set(reply)
        if self.op == "read" and done and self.source.garbled:
            for read in (reply, *reply.get("shards", ())):
                read["data"] = flipped(read.get("data", ""))
        if not done:
            return
        output = self.target
        if "result" in self.request and self.op not in ("queue", "record"):
            output = arrays[self.request["result"]] = Array(self.of_runtime, self.request | reply)
            here = "address" in reply and self.source and self.source.said.get("address")
            shares = self.op in ("view", "wrap", "export") or here == reply.get("address", -1)
            output.root = self.source.root if shares else output
        if self.op in ("move", "resize"):
            output = arrays[self.request["buffer"]] = Array(True, self.request | reply)
            output.root = output
        if self.source and (self.op in ("free", "import") or self.donates):
            self.source.alive = bool(reply.get("source_kept"))
        for array in self.garbles + [output] * self.garbles_output:
            array.garbled = True

    @property
    def donates(self):
        return self.mode == "donate" or self.request.get("donate")

    @property
    def windows(self):
        """Each window that it has, with the array that the window is in."""
        keys = {"window": self.source, "source_window": self.source, "target_window": self.target}
        found = [(self.request[key], array) for key, array in keys.items() if key in self.request]
        if self.op == "update":
            size = self.operands[1].said["dims"]
            found.append(({"start": self.request["start"], "size": size}, self.source))
        return found


def flipped(data):
    return bytes(byte ^ 1 for byte in bytes.fromhex(data)).hex()


def refuses(when):
    return lambda step: REFUSAL if when(step) else None


def garbles(when):
    return lambda step: setattr(step, "garbles_output", bool(when(step)))


def changes(when, **keys):
    return lambda step: step.forward(**keys) if when(step) else None


def overlaps_its_source(when, offset):
    def fault(step):
        reply = step.forward()
        if when(step) and "address" in reply and step.source.said.get("address"):
            reply["address"] = step.source.said["address"] + offset
        return reply

    return fault


def accepts(when):
    def fault(step):
        reply = step.forward()
        if "refused" not in reply or not when(step):
            return reply
        phantoms.add(step.request.get("result"))
        return {key: value for key, value in reply.items() if key == "released"}

    return fault


def misplaces(step):
    reply = step.forward()
    others = [name for name in spaces if name != reply.get("space")]
    return reply | {"space": others[0]} if "space" in reply and others else reply


def gives_to_one_device(step):
    reply = step.forward()
    if step.op in ("wrap", "compute") and "devices" not in reply:
        return REFUSAL
    return reply | {"devices": reply["devices"][:1]} if "devices" in reply else reply


def crosses_contexts(step):
    if step.op not in TRANSFERS or step.source is None:
        return False
    here = step.source.said.get("space")
    there = (step.target.said if step.target else step.request).get("space", here)
    return here and not spaces[here] & spaces[there]


def writes_beyond(step):
    if step.target and (step.windows or step.target.root is not step.target):
        step.garbles.append(step.target.root)


def clamps(step):
    return any(
        not 0 <= start <= extent - size
        for window, array in step.windows
        for start, size, extent in zip(window["start"], window["size"], array.said["dims"])
    )


def frees_for_everyone(step):
    if step.op == "free" and step.source:
        step.garbles += [a for a in arrays.values() if a.root is step.source.root and a.of_runtime]


def releases_twice(step):
    reply = step.forward()
    for name in list(reply.get("released", [])):
        if name in arrays and any(
            a.of_runtime and a.root is arrays[name].root for a in arrays.values()
        ):
            reply["released"].append(name)
    return reply


def miscounts(step):
    reply = step.forward()
    return reply | {"usage": [2 * used for used in reply["usage"]]} if "usage" in reply else reply


def lays_out_otherwise(step):
    reply = step.forward()
    return (
        reply | {"data": flipped(reply["data"])} if step.op == "raw" and "data" in reply else reply
    )


def harms_on_refusal(step):
    reply = step.forward()
    for array in step.operands:
        array.garbled |= array.of_runtime and "refused" in reply
    return reply


def is_tiny(step):
    dims = (step.source.said if step.source else step.request).get("dims")
    return step.op in (*TRANSFERS, "alloc") and dims is not None and (dims == [] or 0 in dims)


def forces_a_copy(step):
    return step.op in ("put", "import") and step.mode in (None, "copy")


def shares_when_forced(step):
    if not forces_a_copy(step) or step.source is None or "address" in step.source.said:
        return overlaps_its_source(forces_a_copy, 0)(step)
    reply = step.forward(mode="alias")
    return None if "refused" in reply else reply


def garbles_in_a_group(step):
    if step.op in ("compiled", "end"):
        state["in_group"] = step.op == "compiled"
    step.garbles_output = bool(state.get("in_group")) and step.op in (*TRANSFERS, "compute", "fill")


def ignores_the_queue(step):
    if step.op == "queue":
        state.setdefault("queues", []).append(step.request["result"])
    if step.op == "sync" and step.request.get("name") in state.get("queues", ()):
        return {}
    return step.forward(queue=None) if is_queued("fill", "copy")(step) else None


def is_op(*ops):
    return lambda step: step.op in ops


def is_queued(*ops):
    return lambda step: step.op in ops and "queue" in step.request


FAULTS = {
    "copy.fresh": shares_when_forced,
    "space.shared": gives_to_one_device,
    "copy.context": garbles(crosses_contexts),
    "space.placed": misplaces,
    "layout.offload": refuses(lambda step: "relayout" in step.request),
    "copy.anywhere": refuses(is_op(*TRANSFERS)),
    "copy.values": garbles(is_op(*TRANSFERS)),
    "copy.bounds": writes_beyond,
    "copy.overlap": garbles(lambda s: s.op == "copy" and s.source.root is s.target.root),
    "data.values": garbles(is_op("fill", "compute")),
    "alias.honest": overlaps_its_source(lambda step: step.mode == "may-alias", 1),
    "alias.required": changes(lambda step: step.mode == "alias", mode="copy"),
    "alias.donate": overlaps_its_source(lambda step: step.donates, 1),
    "view.elements": garbles(is_op("view", "wrap")),
    "space.access": refuses(is_op("compute")),
    "space.capacity": miscounts,
    "layout.honest": lays_out_otherwise,
    "layout.equivalent": refuses(lambda step: "relayout" in step.request),
    "layout.clamp": garbles(clamps),
    "life.held": frees_for_everyone,
    "life.released": releases_twice,
    "life.dead": accepts(lambda step: any(not array.alive for array in step.operands)),
    "order.queue": ignores_the_queue,
    "order.event": lambda step: {} if step.op == "wait" else None,
    "order.implicit": changes(is_queued("export"), queue=None),
    "order.host": changes(is_queued("put", "copy"), host_until="done"),
    "error.refused": accepts(is_op("copy", "view", "slice", "update")),
    "error.clean": harms_on_refusal,
    "error.survives": lambda step: {"broken": "planted"} if step.op == "put" else None,
    "limits.size": refuses(is_tiny),
    "copy.convert": garbles(lambda step: "convert" in step.request),
    "access.readonly": accepts(is_op("copy", "fill")),
    "compile.same": garbles_in_a_group,
    "shard.values": garbles(lambda step: "sharding" in step.request),
}
# A host array may be what a buffer shares, so these two also act when one is freed.
ON_HOST_ARRAYS_TOO = ("life.held", "life.released")


def contexts_by_space(topology):
    """From the YAML that `memspace serve` writes, which has one entry a line."""
    context = dict(re.findall(r"{name: ([^,]+),.* context: ([^,}]+)", topology))
    found = re.findall(r"{name: ([^,]+), kind: (\w+),.* devices: \[(.*?)\]", topology)
    every = {None, *context.values()}  # each knows pageable memory
    return {
        name: every if kind == "unpinned_host" else set(map(context.get, users.split(", ")))
        for name, kind, users in found
    }


def serve(rule):
    for line in sys.stdin:
        step = Step(json.loads(line))
        if step.op in ("hello", "reset"):
            arrays.clear()
            phantoms.clear()
            state.clear()
            reply = step.forward()
            if "topology" in reply:
                spaces.update(contexts_by_space(reply["topology"]))
        elif any(step.request.get(key, -1) in phantoms for key in OPERANDS):
            reply = REFUSAL
        else:
            acts = not step.host_only or rule in ON_HOST_ARRAYS_TOO
            reply = FAULTS[rule](step) if acts else None
            reply = step.forward() if reply is None else reply
            step.note(reply)
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    arrays = {}
    phantoms = set()  # results that the backend never made
    spaces = {}
    state = {}  # what a fault remembers during a case
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(sys.argv[2:], **pipes) as backend:
        serve(sys.argv[1])
