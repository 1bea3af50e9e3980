"""Reads sets of flows as JSON, and prints when each flow ends according to SimGrid.

SimGrid allows one engine a process, so this is a program of its own. With --at-once, one actor
starts every flow at time 0, which is far cheaper, and each is given the end of the last.
"""

import json
import sys
from typing import Any

import simgrid

# With link latencies SimGrid favours short routes, as TCP does, so a flow sleeps for its latency.
PLAIN_MAX_MIN = ["network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0"]


def send(flow: dict[str, Any], source: Any, target: Any) -> None:
    simgrid.this_actor.sleep_for(flow["start"] + flow["latency"])
    simgrid.Comm.sendto(source, target, flow["bytes"])
    flow["end"] = simgrid.Engine.clock


def send_all(actors: list[tuple[Any, ...]]) -> None:
    for comm in [simgrid.Comm.sendto_async(a, b, flow["bytes"]) for flow, a, b in actors]:
        comm.wait()
    for flow, _, _ in actors:
        flow["end"] = simgrid.Engine.clock


def main() -> None:
    sets = json.load(sys.stdin)
    engine = simgrid.Engine(["simgrid", *(f"--cfg={setting}" for setting in PLAIN_MAX_MIN)])
    root = simgrid.NetZone.create_full_zone("root")
    actors = []
    for number, one in enumerate(sets):
        zone = simgrid.NetZone.create_full_zone(f"set {number}").set_parent(root)
        links = {
            name: simgrid.LinkInRoute(zone.create_link(f"{number} {name}", rate).seal())
            for name, rate in one["bandwidths"].items()
        }
        routes: dict[tuple[str, ...], list[Any]] = {}  # the two hosts that each joins
        for flow in one["flows"]:
            uses = tuple(flow["uses"])
            if uses not in routes:
                ends = [zone.create_host(f"{number} {len(routes)} {e}", 1).seal() for e in "ab"]
                route = [links[name] for name in uses]
                zone.add_route(ends[0].netpoint, ends[1].netpoint, None, None, route, False)
                routes[uses] = ends
            actors.append((flow, *routes[uses]))
        zone.seal()
    root.seal()
    if sys.argv[1:] == ["--at-once"]:
        simgrid.Actor.create("sender", actors[0][1], send_all, actors)
    else:
        for flow, source, target in actors:
            simgrid.Actor.create("sender", source, send, flow, source, target)
    engine.run()
    json.dump([[flow["end"] for flow in one["flows"]] for one in sets], sys.stdout)


if __name__ == "__main__":
    main()
