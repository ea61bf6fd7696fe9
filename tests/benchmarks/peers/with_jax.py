"""with_jax.py WORKLOAD: one jitted step for each set of trainable submodels, buffers donated."""
import sys
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from common import BINS, CHANNELS, HOP, SAMPLES, WIDTHS, WINDOW, active, batches, measure, random

workload = sys.argv[1]
HANN = np.hanning(WINDOW + 1)[:-1].astype("f4")
FRAMES = np.arange(SAMPLES // HOP + 1)[:, None] * HOP + np.arange(WINDOW)


def weights(*shape):
    return jnp.float32(random.uniform(-1, 1, shape) / np.sqrt(np.prod(shape[:-1]))), jnp.zeros(
        shape[-1]
    )


def dense(p, x):
    return x @ p[0] + p[1]


def gru(p, x):
    def cell(h, projected):
        (xr, xz, xn), (hr, hz, hn) = jnp.split(projected, 3, -1), jnp.split(dense(p[1], h), 3, -1)
        z = jax.nn.sigmoid(xz + hz)
        h = (1 - z) * jnp.tanh(xn + jax.nn.sigmoid(xr + hr) * hn) + z * h
        return h, h

    return jax.lax.scan(cell, jnp.zeros((len(x), 64)), dense(p[0], x).swapaxes(0, 1))[1].swapaxes(
        0, 1
    )


def block(p, x, training):
    x = jax.lax.conv_general_dilated(
        x, p[0], (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
    )
    x = (x - x.mean((0, 1, 2))) * jax.lax.rsqrt(x.var((0, 1, 2)) + 1e-5) if training else x
    x = jax.nn.relu(x * (1 + p[2]) + p[1])
    return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")


def overlap_add(frames):
    hops = frames.reshape(*frames.shape[:2], 4, HOP)
    sound = sum(jnp.pad(hops[:, :, i], ((0, 0), (i, 3 - i), (0, 0))) for i in range(4))
    return sound.reshape(len(frames), -1)[:, WINDOW // 2:WINDOW // 2 + SAMPLES]


def si_sdr(y, t):
    y, t = y - y.mean(1, keepdims=True), t - t.mean(1, keepdims=True)
    signal = t * (((y * t).sum(1) + 1e-8) / ((t * t).sum(1) + 1e-8))[:, None]
    return (
        10 * jnp.log10(((signal**2).sum(1) + 1e-8) / (((y - signal) ** 2).sum(1) + 1e-8)).mean()
    )


def separation(p, one, two):
    spectrum = jnp.fft.rfft(
        jnp.pad(one + two, ((0, 0), (WINDOW // 2,) * 2), "reflect")[:, FRAMES] * HANN
    )
    features, total = jnp.log1p(jnp.abs(spectrum)), 1e-5 * sum(
        (w**2).sum() for w in jax.tree.leaves(p)
    )
    for first, second, voice in ((p["A"], p["B"], one), (p["C"], p["D"], two)):
        hidden = dense(first[2], gru(first, features))
        sound = overlap_add(
            jnp.fft.irfft(spectrum * jax.nn.sigmoid(dense(second[2], gru(second, hidden)))) * HANN
        )
        total += ((hidden - features) ** 2).mean() - si_sdr(sound / 1.5, voice)
    return total


def loss(free, held, x, y):
    p = free | held
    if workload == "toy":
        return ((jnp.stack([dense(p["square"], x), dense(p["cube"], x)], -1) - y) ** 2).mean()
    if workload == "separator":
        return separation(p, x, y)
    if workload == "mlp":
        x = dense(p["head"], jax.nn.relu(dense(p["second"], jax.nn.relu(dense(p["first"], x)))))
    else:
        x = block(p["high"], block(p["low"], x, "low" in free), "high" in free).reshape(len(x), -1)
        x = dense(p["head"][1], jax.nn.relu(dense(p["head"][0], x)))
    return optax.softmax_cross_entropy_with_integer_labels(x, y).mean()


params = {
    "toy": lambda: dict(square=weights(2, 2), cube=weights(2, 2)),
    "mlp": lambda: dict(
        first=weights(784, WIDTHS[0]), second=weights(*WIDTHS), head=weights(WIDTHS[1], 10)
    ),
    "separator": lambda: {
        name: (weights(BINS, 192), weights(64, 192), weights(64, BINS)) for name in "ABCD"
    },
}.get(
    workload,
    lambda: dict(
        low=(*weights(3, 3, 1, CHANNELS[0]), jnp.zeros(CHANNELS[0])),
        high=(*weights(3, 3, *CHANNELS), jnp.zeros(CHANNELS[1])),
        head=(weights(49 * CHANNELS[1], 128), weights(128, 10)),
    ),
)()
optimizer = (
    optax.chain(optax.clip_by_global_norm(5.0), optax.adam(3e-3))
    if workload == "separator"
    else optax.adam(1e-3)
)
states, data = {}, jax.device_put(batches(workload))


@partial(jax.jit, donate_argnums=(0, 1))
def update(free, state, held, x, y):
    total, gradients = jax.value_and_grad(loss)(free, held, x, y)
    changes, state = optimizer.update(gradients, state)
    return (
        optax.apply_updates(free, changes),
        state,
        total,
        [optax.tree.norm(g) for g in gradients.values()],
    )


def step(done):
    training = active(workload, list(params), done)
    free, held = {n: params[n] for n in training}, {
        n: p for n, p in params.items() if n not in training
    }
    free, states[training], total, _ = update(
        free, states.get(training) or optimizer.init(free), held, *data[done % len(data)]
    )
    params.update(free)
    total.block_until_ready()


measure("jax", workload, step)
