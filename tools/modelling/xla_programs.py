"""Compiles programs with JAX on four CPU devices, and saves what XLA says of each one's memory.

Usage: python xla_programs.py FOLDER [NAME...]. It writes NAME.hlo for each, and analysis.json.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 4)

MESH = Mesh(np.array(jax.devices()).reshape(2, 2), ("data", "model"))
RING = Mesh(np.array(jax.devices()), ("ring",))


def array(*dims: int, dtype: Any = jnp.float32, on: Any = None) -> Any:
    sharding = None if on is None else NamedSharding(MESH, PartitionSpec(*on))
    return jax.ShapeDtypeStruct(dims, dtype, sharding=sharding)


def mlp(weights: Any, x: Any) -> Any:
    for layer in weights:
        x = jax.nn.gelu(x @ layer)
    return jnp.mean(x * x)


def descent(weights: Any, x: Any) -> Any:
    return jax.tree.map(lambda w, g: w - 0.1 * g, weights, jax.grad(mlp)(weights, x))


def adam(w: Any, m: Any, v: Any, g: Any) -> Any:
    m, v = 0.9 * m + 0.1 * g, 0.99 * v + 0.01 * g * g
    return w - m / (jnp.sqrt(v) + 1e-8), m, v


def attention(q: Any, k: Any, v: Any) -> Any:
    return jax.nn.softmax(q @ k.mT / 8) @ v


def block(x: Any, qkv: Any, up: Any, down: Any) -> Any:
    q, k, v = jnp.einsum("td,cdhe->chte", jax.nn.standardize(x), qkv)
    x += attention(q, k, v).transpose(1, 0, 2).reshape(x.shape)
    return jnp.sum((x + jax.nn.gelu(jax.nn.standardize(x) @ up) @ down) ** 2)


def layers(weights: Any, x: Any, wrap: Callable[..., Any] = lambda step: step) -> Any:
    return lax.scan(wrap(lambda h, w: (jnp.tanh(h @ w), None)), x, weights)[0].sum()


def convolutions(kernels: Any, x: Any) -> Any:
    for kernel in kernels:
        order = ("NHWC", "HWIO", "NHWC")
        x = jax.nn.relu(lax.conv_general_dilated(x, kernel, (1, 1), "SAME", None, None, order))
    return x.mean()


def decode(cache: Any, token: Any, position: Any) -> Any:
    cache = lax.dynamic_update_slice(cache, token, (0, position, 0))
    return cache, attention(token, cache, cache)


def power_iteration(a: Any, x: Any) -> Any:
    return lax.while_loop(lambda x: jnp.abs(x).max() > 1e-3, lambda x: jnp.tanh(a @ x), x)


def branches(which: Any, x: Any) -> Any:
    return lax.switch(which, [lambda x: x @ x @ x, jnp.sin, lambda x: jnp.sort(x).T], x)


def nested_loops(x: Any) -> Any:
    def outer(_: Any, x: Any) -> Any:
        return lax.fori_loop(0, 5, lambda _, y: jnp.sin(y @ x), x).T

    return lax.fori_loop(0, 3, outer, x)


def ring(x: Any) -> Any:
    def step(_: Any, held: Any) -> Any:
        return lax.ppermute(held @ x, "ring", [(i, (i + 1) % 4) for i in range(4)])

    return lax.fori_loop(0, 3, step, x)


def exchange(x: Any) -> Any:
    x = lax.all_gather(lax.all_to_all(x, "ring", 1, 0, tiled=True), "ring", tiled=True)
    return lax.psum(lax.psum_scatter(jnp.sin(x), "ring", tiled=True), "ring")


def on_ring(function: Callable[..., Any]) -> Any:
    rows = PartitionSpec("ring")
    return jax.shard_map(function, mesh=RING, in_specs=rows, out_specs=rows)


SQUARE, BATCH, STACK = array(512, 512), array(256, 512), array(8, 512, 512)
INDEX, TOKENS = array(dtype=jnp.int32), array(2048, dtype=jnp.int32)
BLOCK = array(256, 256), array(3, 256, 4, 64), array(256, 1024), array(1024, 256)

# Each function, its arguments, and which of them are donated.
PROGRAMS: dict[str, tuple[Any, Any, tuple[int, ...]]] = {
    "matrix_chain": (lambda a, b, c: a @ b @ c @ a, [SQUARE] * 3, ()),
    "mlp": (mlp, [[SQUARE] * 4, BATCH], ()),
    "mlp_gradient": (jax.grad(mlp), [[SQUARE] * 4, BATCH], ()),
    "descent_donated": (descent, [[SQUARE] * 4, BATCH], (0,)),
    "adam_donated": (adam, [SQUARE] * 4, (0, 1, 2)),
    "attention": (attention, [array(8, 512, 64)] * 3, ()),
    "transformer_gradient": (jax.grad(block, (1, 2, 3)), BLOCK, ()),
    "scan": (layers, [STACK, BATCH], ()),
    "scan_gradient": (jax.grad(layers), [STACK, BATCH], ()),
    "scan_checkpointed": (jax.grad(partial(layers, wrap=jax.checkpoint)), [STACK, BATCH], ()),
    "convolution_gradient": (
        jax.grad(convolutions),
        [[array(3, 3, 32, 32)] * 3, array(8, 32, 32, 32)],
        (),
    ),
    "cache_update": (decode, [array(8, 2048, 64), array(8, 1, 64), INDEX], (0,)),
    "embedding_gradient": (
        jax.grad(lambda table, tokens: jnp.sin(table[tokens]).sum()),
        [array(4096, 256), TOKENS],
        (),
    ),
    "while": (power_iteration, [SQUARE, SQUARE], ()),
    "switch": (branches, [INDEX, SQUARE], ()),
    "nested_loops": (nested_loops, [SQUARE], ()),
    "sort": (lambda x: jnp.take_along_axis(x, jnp.argsort(x), 1).cumsum(1), [SQUARE], ()),
    "fft": (lambda x: jnp.fft.ifft2(jnp.fft.fft2(x) ** 2).real, [SQUARE], ()),
    "cholesky": (lambda a, b: jnp.linalg.solve(jnp.linalg.cholesky(a), b), [SQUARE] * 2, ()),
    "dropout": (
        lambda seed, x: x * jax.random.bernoulli(jax.random.key(seed), 0.9, x.shape),
        [INDEX, SQUARE],
        (),
    ),
    "bfloat16": (jax.grad(mlp), [[array(512, 512, dtype=jnp.bfloat16)] * 2, BATCH], ()),
    "sharded_descent": (
        descent,
        [[array(512, 512, on=("data", "model"))] * 3, array(256, 512, on=("data",))],
        (0,),
    ),
    "ring": (on_ring(ring), [array(2048, 512)], ()),
    "exchange": (on_ring(exchange), [array(1024, 512)], ()),
}


def main(folder: Path, names: list[str]) -> None:
    analysis = {}
    for name in names or PROGRAMS:
        function, arguments, donated = PROGRAMS[name]
        compiled = jax.jit(function, donate_argnums=donated).lower(*arguments).compile()
        (folder / f"{name}.hlo").write_text(compiled.as_text(), encoding="utf-8")
        said = compiled.memory_analysis()
        analysis[name] = {
            part: getattr(said, f"{part}_size_in_bytes")
            for part in ("argument", "output", "alias", "temp")
        }
    (folder / "analysis.json").write_text(json.dumps(analysis), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
