"""with_tensorflow.py WORKLOAD [xla]: one tf.function for each set of trainable submodels."""
import sys

import keras
import tensorflow as tf
from common import BINS, CHANNELS, HOP, SAMPLES, WIDTHS, WINDOW, active, batches, measure
from keras import Sequential, layers

workload, xla = sys.argv[1], "xla" in sys.argv


def block(channels):
    return Sequential(
        [
            layers.Conv2D(channels, 3, padding="same", use_bias=False),
            layers.BatchNormalization(),
            layers.ReLU(),
            layers.MaxPool2D(),
        ]
    )


def si_sdr(y, t):
    def dot(a, b):
        return tf.reduce_sum(a * b, 1, True) + 1e-8

    y, t = y - tf.reduce_mean(y, 1, True), t - tf.reduce_mean(t, 1, True)
    signal = t * dot(y, t) / dot(t, t)
    return tf.reduce_mean(
        4.3429448 * tf.math.log(dot(signal, signal) / dot(y - signal, y - signal))
    )


def separation(one, two):
    spectrum = tf.signal.stft(
        tf.pad(one + two, [[0, 0], [WINDOW // 2] * 2], "REFLECT"), WINDOW, HOP
    )
    features, total = tf.math.log1p(tf.abs(spectrum)), 0.0
    for first, second, voice in (("A", "B", one), ("C", "D", two)):
        hidden = model[first](features)
        masked = spectrum * tf.cast(tf.sigmoid(model[second](hidden)), tf.complex64)
        sound = tf.signal.inverse_stft(masked, WINDOW, HOP)[:, WINDOW // 2:WINDOW // 2 + SAMPLES]
        total += tf.reduce_mean(tf.square(hidden - features)) - si_sdr(sound, voice)
    return total + 1e-5 * tf.add_n(
        [tf.reduce_sum(tf.square(v)) for part in model.values() for v in part.trainable_variables]
    )


def loss(x, y, training):
    if workload == "toy":
        return tf.reduce_mean(tf.square(tf.stack([model["square"](x), model["cube"](x)], -1) - y))
    if workload == "separator":
        return separation(x, y)
    for name, part in model.items():
        x = part(x, training=name in training)
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, x))


model = {
    "toy": lambda: dict(square=layers.Dense(2), cube=layers.Dense(2)),
    "mlp": lambda: dict(
        first=layers.Dense(WIDTHS[0], "relu"),
        second=layers.Dense(WIDTHS[1], "relu"),
        head=layers.Dense(10),
    ),
    "separator": lambda: {
        name: Sequential([layers.GRU(64, return_sequences=True), layers.Dense(BINS)])
        for name in "ABCD"
    },
}.get(
    workload,
    lambda: dict(
        low=block(CHANNELS[0]),
        high=block(CHANNELS[1]),
        head=Sequential([layers.Flatten(), layers.Dense(128, "relu"), layers.Dense(10)]),
    ),
)()
data = [tuple(map(tf.constant, batch)) for batch in batches(workload)]
loss(*data[0], ())
optimizer = (
    keras.optimizers.Adam(3e-3, global_clipnorm=5.0)
    if workload == "separator"
    else keras.optimizers.Adam(1e-3)
)
optimizer.build([v for part in model.values() for v in part.trainable_variables])


@tf.function(jit_compile=xla)
def update(x, y, training):
    groups = [model[name].trainable_variables for name in training]
    with tf.GradientTape() as tape:
        total = loss(x, y, training)
    gradients = tape.gradient(total, groups)
    optimizer.apply(sum(gradients, []), sum(groups, []))
    return total, [tf.linalg.global_norm(group) for group in gradients]


measure(
    "tensorflow+xla" if xla else "tensorflow",
    workload,
    lambda done: update(*data[done % len(data)], active(workload, list(model), done))[0].numpy(),
)
