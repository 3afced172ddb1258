"""The paper's method on secret shares in MPyC or SPU, for secure.py, which runs this file.

    python secure_peers.py mpyc|spu INPUT.npz [MPyC's options]

Both do less work than faircut: k vectors instead of k + 2, a fixed cutoff, no convergence test,
and a single k-means initialization. At 700 nodes a dense matrix is their fastest product. SPU
runs its three parties as threads joined in memory, and its compilation is not counted.
"""

import json
import sys
import time

import numpy as np

CYCLE_COUNT, DEGREE, NEWTON_STEPS, LLOYD_STEPS = 6, 4, 12, 6


def compute_fair_clusters(xp, mark_argmin, weights, centered_groups, start):
    """Return the one-hot assignment. `xp` is a NumPy-like namespace for secret arrays."""
    n, k = start.shape
    degrees = weights.sum(axis=1).reshape(n, 1)
    inverse, mass = (4 / 3) / degrees, degrees * (1 / degrees.sum())
    direction = inverse * centered_groups
    direction = direction * (1 / (direction * centered_groups).sum())

    def apply_operator(block):
        """Apply the projected random walk, with [-1, 1/2] mapped to [-1, 1]."""
        image = inverse * (weights @ block) + block * (1 / 3)
        return image - direction @ (centered_groups.T @ image)

    block = start
    for _ in range(CYCLE_COUNT):
        previous, block = block, apply_operator(block)
        for _ in range(DEGREE - 1):
            previous, block = block, 2 * apply_operator(block) - previous
        gram = block.T @ (mass * block)
        inverse_trace = 1 / xp.trace(gram)
        gram, transform = gram * inverse_trace, np.eye(k)
        for _ in range(NEWTON_STEPS):
            factor = (3 * np.eye(k) - gram) * 0.5
            gram, transform = factor @ gram @ factor, factor @ transform
        block = block @ (transform * (inverse_trace * 32))  # restores the initial magnitude

    squared_norms = (block * block).sum(axis=1).reshape(n, 1)
    centers = block[:1]
    nearest = None
    for _ in range(k - 1):
        last = centers[-1:]
        distances = squared_norms - 2 * (block @ last.T) + (last * last).sum()
        nearest = distances if nearest is None else xp.minimum(nearest, distances)
        centers = xp.vstack((centers, mark_argmin(-nearest.T) @ block))
    for step in range(LLOYD_STEPS + 1):
        assignment = mark_argmin((centers * centers).sum(axis=1) - 2 * (block @ centers.T))
        if step < LLOYD_STEPS:
            centers = (assignment.T @ block) * (1 / assignment.sum(axis=0).reshape(k, 1))
    return assignment


def run_mpyc(arrays):
    from mpyc.runtime import mpc

    fixed = mpc.SecFxp(40, 20)

    def mark_argmin(costs):
        return mpc.np_argmin(costs, axis=1, arg_unary=True, arg_only=True)

    async def run_protocol():
        await mpc.start()
        start_time = time.perf_counter()
        parts = mpc.input(fixed.array(arrays["matrices"][mpc.pid].astype(int), integral=True))
        groups = mpc.input(fixed.array(arrays["groups"], integral=False), senders=2)
        start = fixed.array(arrays["start"], integral=False)
        assignment = compute_fair_clusters(
            np, mark_argmin, parts[0] + parts[1] + parts[2], groups, start
        )
        labels = np.argmax(await mpc.output(assignment), axis=1)
        seconds = time.perf_counter() - start_time
        await mpc.shutdown()
        return seconds, labels

    return mpc.run(run_protocol())


def run_spu(arrays):
    import jax
    import jax.numpy as jnp
    from spu import libspu
    from spu.utils import frontend, simulation

    def mark_argmin(costs):
        return jax.nn.one_hot(jnp.argmin(costs, axis=1), costs.shape[1], dtype=jnp.int32)

    def run_program(first, second, third, groups):
        start = jnp.asarray(arrays["start"], dtype=jnp.float32)
        assignment = compute_fair_clusters(jnp, mark_argmin, first + second + third, groups, start)
        return assignment @ jnp.arange(start.shape[1])

    inputs = [*arrays["matrices"].astype(np.int32), arrays["groups"].astype(np.float32)]
    names, secret = [f"in{i}" for i in range(4)], [libspu.Visibility.VIS_SECRET] * 4
    executable, _ = frontend.compile(
        frontend.Kind.JAX, run_program, inputs, {}, names, secret, lambda outputs: ["labels"]
    )
    parties = simulation.Simulator.simple(3, libspu.ProtocolKind.ABY3, libspu.FieldType.FM64)
    start_time = time.perf_counter()
    (labels,) = parties(executable, *inputs)
    return time.perf_counter() - start_time, labels


if __name__ == "__main__":
    seconds, labels = {"mpyc": run_mpyc, "spu": run_spu}[sys.argv[1]](dict(np.load(sys.argv[2])))
    print(json.dumps({"seconds": seconds, "labels": labels.tolist()}))
