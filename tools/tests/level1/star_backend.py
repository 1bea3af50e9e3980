"""A protocol backend of level 1 that declares "*": `star_backend.py MEMSPACE`.

Frozen: it stands for released clients, so never edit it. If a test of it fails, fix memspace.

It dies of any op, key or word that level 1 does not have, and leaves the work to the model.
"""

import json
import subprocess
import sys

PLACE = "space device "
KEYS = {
    "hello": "version",
    "reset": "schedule",
    "host": "result type dims space data layout misalign",
    "put": PLACE + "result source mode layout host_until queue",
    "read": "source minor_to_major",
    "free": "name",
    "alloc": PLACE + "result type dims layout",
    "wrap": PLACE + "result owner",
    "view": "result source how",
    "copy": "source target source_window target_window relayout host_until queue",
    "fill": "target type value window queue",
    "slice": PLACE + "result source window layout relayout queue",
    "update": PLACE + "result base patch start layout donate relayout queue",
    "compute": "result source device widen queue",
    "export": "result source byte_offset null_pointer queue",
    "import": "result descriptor mode queue",
    "queue": "result device",
    "record": "result queue",
    "wait": "event queue",
    "sync": "name",
    "busy": "queue seconds holds",
    "raw": "source",
    "describe": "source",
    "usage": "",
}
VIEWS = {
    "select": "start size step",
    "transpose": "axes",
    "reshape": "dims",
    "broadcast": "dims",
    "retype": "type",
    "bitcast": "type dims layout",
}
TYPES = """pred s1 s2 s4 s8 s16 s32 s64 u1 u2 u4 u8 u16 u32 u64 f16 bf16 f32 f64 c64 c128 f4e2m1fn
    f6e2m3fn f6e3m2fn f8e3m4 f8e4m3 f8e4m3fn f8e4m3fnuz f8e4m3b11fnuz f8e5m2 f8e5m2fnuz f8e8m0fnu"""
FEATURES = """basic may-alias alias donate from-host from-buffer into-host into-buffer write-shared
    same-space cross-space cross-context other-host permuted strided negative-strides zero-strides
    odd-strides tiles packed misaligned empty scalar huge layout window clamp no-relayout overlap
    queued host-until-done fail widen byte-offset null-pointer select transpose reshape broadcast
    retype bitcast refuse-dead refuse-shape refuse-type refuse-window refuse-view refuse-overflow
    refuse-self-overlap refuse-access refuse-space refuse-relayout refuse-capacity consume
    one-address-space releases export-order destination-order counts-bytes"""
# The words that a key's value may be, or the keys that it may have.
INSIDE = {
    "type": TYPES,
    "widen": TYPES,
    "mode": "copy may-alias alias donate",
    "host_until": "done",
    "layout": "strides minor_to_major tiles tail_alignment element_bits color",
    "window": "start size",
    "source_window": "start size",
    "target_window": "start size",
}


def expect(words, known, request):
    for word in words:
        if word not in known.split():
            sys.exit(f"level 1 has no '{word}': {json.dumps(request)[:300]}")


def vet(request):
    expect([request["op"]], " ".join(KEYS), request)
    keys = f"op fail {KEYS[request['op']]}"
    if request["op"] == "view":
        expect([request["how"]], " ".join(VIEWS), request)
        keys += " " + VIEWS[request["how"]]
    expect(request, keys, request)
    for key in INSIDE.keys() & request.keys():
        value = request[key]
        expect(value if isinstance(value, dict) else [value], INSIDE[key], request)


def greeting(of_model):
    capabilities = {"types": TYPES.split(), "declared": {"*": FEATURES.split()}}
    for key in of_model["capabilities"].keys() & {"sharing", "headroom"}:
        capabilities[key] = of_model["capabilities"][key]
    return {"version": 1, "topology": of_model["topology"], "capabilities": capabilities}


command = [sys.argv[1], "serve", "--backend", "model", "--topology", "two-gpus-one-pool"]
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as model:
    for line in sys.stdin:
        request = json.loads(line)
        vet(request)
        print(line, end="", file=model.stdin, flush=True)
        reply = model.stdout.readline()
        if request["op"] == "hello":
            reply = json.dumps(greeting(json.loads(reply))) + "\n"
        print(reply, end="", flush=True)
sys.exit(model.returncode)
