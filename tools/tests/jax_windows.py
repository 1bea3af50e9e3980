"""Prints random shardings as jaxlib writes them, each with jaxlib's window for every device.

`tile_shape` and `tile_assignment_devices` also answer for uneven tiles, which JAX's own
`devices_indices_map` refuses. Where it answers, it is what is printed.
"""

import json
import math
import os
import random
import sys

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=24"

import jax
import numpy as np
from jax._src.lib import xla_client
from jax._src.sharding_impls import GSPMDSharding

HloSharding = xla_client.HloSharding


def factors(dice, count, places):
    numbers = [1] * places
    for prime in (2, 2, 2, 3):
        if count % prime == 0:
            count //= prime
            numbers[dice.randrange(places)] *= prime
    return numbers


def draw(dice, rank, count):
    replicates = dice.random() < 0.4
    tiles = factors(dice, count, rank + replicates)
    if dice.random() < 0.5:
        reshaped = factors(dice, count, dice.randint(1, 3))
        axes = dice.sample(range(len(reshaped)), len(reshaped))
        kinds = [xla_client.OpSharding.Type.REPLICATED] * replicates
        return HloSharding.iota_tile(tiles, reshaped, axes, kinds)
    listed = ",".join(map(str, dice.sample(range(count), count)))
    ending = " last_tile_dim_replicate" * replicates
    return HloSharding.from_string(f"{{devices={json.dumps(tiles)}{listed}{ending}}}")


def windows(sharding, dims, count):
    counts = [] if sharding.is_replicated() else sharding.tile_assignment_dimensions()
    if all(extent % tiles == 0 for extent, tiles in zip(dims, counts)):
        found = GSPMDSharding(jax.devices()[:count], sharding).devices_indices_map(tuple(dims))
        return {
            device.id: [axis.indices(extent)[:2] for axis, extent in zip(index, dims)]
            for device, index in found.items()
        }
    whole = xla_client.Shape.array_shape(np.dtype("float32"), dims)
    tile = sharding.tile(whole).dimensions()
    return {
        device: [
            [min(i * size, extent), min((i + 1) * size, extent)]
            for i, size, extent in zip(index, tile, dims)
        ]
        for device, index in zip(sharding.tile_assignment_devices(), np.ndindex(*counts))
    }


def main():
    dice = random.Random(1)
    for _ in range(int(sys.argv[1])):
        rank, count = dice.randint(1, 4), dice.choice([2, 3, 4, 6, 8, 12, 24])
        dims = [dice.choice([1, 2, 5, 7, 12, 13, 24, 24, 48]) for _ in range(rank)]
        sharding = draw(dice, rank, count)
        held = windows(sharding, dims, count)
        sizes = {math.prod(end - start for start, end in window) for window in held.values()}
        print(json.dumps([dims, str(sharding), count, held, len(sizes) > 1]))


main()
