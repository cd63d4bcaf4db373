"""JAX on the cases of bench/steps.R, each with its whole loop inside jit. Seconds a step."""
import os
import sys
import time
from statistics import median
from typing import Any, Callable

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_default_matmul_precision", "highest")

Array = jax.Array
KEY = jax.random.key(1)


def time_loop(name: str, step: Callable[..., Any], state: Any, steps: int, *data: Array) -> None:
    @jax.jit
    def loop(state: Any, *data: Array) -> Any:
        return jax.lax.fori_loop(0, steps, lambda _, state: step(state, *data), state)

    seconds = []
    for _ in range(4):
        started = time.perf_counter()
        jax.block_until_ready(loop(state, *data))
        seconds.append(time.perf_counter() - started)
    print(name, median(seconds[1:]) / steps)


def metropolis(chains: int = 10000, steps: int = 10000) -> None:
    def step(state: tuple[Array, Array]) -> tuple[Array, Array]:
        x, key = state
        key, for_normal, for_uniform = jax.random.split(key, 3)
        proposal = x + jax.random.normal(for_normal, x.shape)
        threshold = jnp.log(jax.random.uniform(for_uniform, x.shape))
        return jnp.where(threshold < (x**2 - proposal**2) / 2, proposal, x), key

    time_loop(f"metropolis_{chains}", step, (jnp.zeros(chains), KEY), steps)


def logistic(rows: int = 100000, cols: int = 50, precisions: str = "double single") -> None:
    def loss(b: Array, x: Array, y: Array) -> Array:
        eta = x @ b
        return jnp.mean(jnp.log1p(jnp.exp(eta)) - y * eta)

    for precision in precisions.split():
        dtype = jnp.float64 if precision == "double" else jnp.float32
        x = jax.random.normal(KEY, (rows, cols), dtype)
        y = (x[:, 0] > jax.random.logistic(KEY, (rows,))).astype(dtype)
        name = f"logistic_{rows}_{cols}_{precision}"
        start = jnp.zeros(cols, dtype)
        time_loop(name, lambda b, x, y: b - jax.grad(loss)(b, x, y), start, 5000, x, y)


def maxflow(size: tuple[int, ...] = (320, 240, 32)) -> None:
    def forward(u: Array, axis: int) -> Array:
        return jnp.diff(u, axis=axis, append=jax.lax.slice_in_dim(u, -1, None, axis=axis))

    def step(state: tuple[Array, Array, list[Array]], cost: Array) -> Any:
        old, ahead, p = state
        q = [p[k] + 0.28 * forward(ahead, k) for k in range(3)]
        norm = jnp.maximum(1, jnp.sqrt(q[0] ** 2 + q[1] ** 2 + q[2] ** 2))
        p = [one / norm for one in q]
        divergence = sum(jnp.diff(p[k], axis=k, prepend=jnp.float32(0)) for k in range(3))
        u = jnp.clip(old + 0.28 * (divergence - cost), 0, 1)
        return u, 2 * u - old, p

    cost = jax.random.normal(KEY, size[::-1], jnp.float32)
    zero = jnp.zeros_like(cost)
    time_loop("maxflow_" + "_".join(map(str, size)), step, (zero, zero, [zero] * 3), 2500, cost)


def sweep() -> None:
    for chains in (100, 100000, 1000000):
        metropolis(chains, 2000)
    logistic(1000, 10, "double")
    logistic(1000000, 20, "single")
    logistic(10000, 500, "double")
    maxflow((64, 64, 16))


for case in (metropolis, logistic, maxflow, sweep):
    if len(sys.argv) == 1 or case.__name__ in sys.argv:
        case()
