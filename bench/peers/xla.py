"""JAX, limited to the same thread count as the other peers."""

import os
from collections.abc import Callable
from typing import Any

import jax
from comparison import Array

# Small calls are faster on the calling thread than with asynchronous dispatch.
jax.config.update("jax_cpu_enable_async_dispatch", False)
# XLA has no setting for its threads: it starts one for each core that it may use.
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-int(os.environ["OMP_NUM_THREADS"]) :])


def compile_call(function: Callable[..., Any], *arrays: Array) -> Callable[[], Any]:
    """Return a call of the compiled function on arrays that are already on the device."""
    arguments = jax.device_put(arrays)
    program = jax.jit(function)
    jax.block_until_ready(program(*arguments))  # compile before the timed rounds
    return lambda: jax.block_until_ready(program(*arguments))
