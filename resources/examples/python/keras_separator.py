"""Two voices are mixed, and four recurrent submodels take turns at learning to part them.

A and C each rebuild the mixture's spectrogram. B and D turn that into a mask for one voice. The
step is compiled, and SI-SDR is switched off for the third fifth of the run.
"""

import argparse
from typing import Any

import keras
import numpy as np
import tensorflow as tf

import thaw

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", help="the run's folder")
parser.add_argument("--steps", type=int, default=3000)
parser.add_argument("--window", action="store_true", help="open the desktop app on the run")
arguments = parser.parse_args()

RATE, SAMPLES, WINDOW, HOP, BATCH = 8000, 1024, 128, 64, 16
BINS = WINDOW // 2 + 1
keras.utils.set_random_seed(0)
random = np.random.default_rng(0)


def voices(pitch: float) -> Any:
    """Six harmonics of about that pitch."""
    hertz = pitch * random.uniform(0.9, 1.1, (BATCH, 1, 1)) * np.arange(1, 7)[:, None]
    phases = 2 * np.pi * (hertz * np.arange(SAMPLES) / RATE + random.random((BATCH, 6, 1)))
    return (random.uniform(0.05, 0.2, (BATCH, 6, 1)) * np.sin(phases)).sum(1).astype("float32")


def si_sdr(guess: Any, voice: Any) -> Any:
    """In dB, without the two ends, which fewer windows cover."""
    guess, voice = guess[:, HOP:-HOP], voice[:, HOP:-HOP]
    share = tf.reduce_sum(guess * voice, 1, True) / (tf.reduce_sum(voice ** 2, 1, True) + 1e-8)
    signal, noise = (tf.reduce_sum(part ** 2, 1) + 1e-8
                     for part in (share * voice, guess - share * voice))
    return tf.reduce_mean(10 * tf.math.log(signal / noise)) / tf.math.log(10.0)


def submodel(name: str, activation: str | None = None) -> Any:
    return keras.Sequential([keras.layers.GRU(32, return_sequences=True, name="rnn"),
                             keras.layers.Dense(BINS, activation, name="out")], name=name)


inputs = keras.Input((None, BINS))
a, c = submodel("A")(inputs), submodel("C")(inputs)
outputs = [a, submodel("B", "sigmoid")(a), c, submodel("D", "sigmoid")(c)]
model = keras.Model(inputs, outputs, name="separator")
optimizer = keras.optimizers.Adam(0.01, global_clipnorm=5.0)
run = thaw.attach(model, optimizer, out=arguments.out, window=arguments.window,
                  losses=["si_sdr", "mse", "l2"])


@run.function
def train_step(low: Any, high: Any) -> Any:
    spectrum = tf.signal.stft(low + high, WINDOW, HOP)
    features = tf.math.log1p(tf.abs(spectrum))
    with tf.GradientTape() as tape:
        rebuilt_a, mask_low, rebuilt_c, mask_high = model(features, training=True)
        parted = [tf.signal.inverse_stft(spectrum * tf.cast(mask, tf.complex64), WINDOW, HOP,
                                         window_fn=tf.signal.inverse_stft_window_fn(HOP))
                  for mask in (mask_low, mask_high)]
        decibels = (si_sdr(parted[0], low) + si_sdr(parted[1], high)) / 2
        loss = run.loss(
            si_sdr=-decibels,
            mse=tf.reduce_mean((rebuilt_a - features) ** 2 + (rebuilt_c - features) ** 2),
            l2=tf.add_n([tf.reduce_sum(tf.square(weight)) for weight in model.weights]))
    variables = model.trainable_variables
    optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables))
    return decibels


commands = {0: ['rotate = ["A", "B", "C", "D"]\nevery = 5', "loss_weight = { l2 = 1e-5 }"],
            arguments.steps * 2 // 5: ['disable = ["si_sdr"]'],
            arguments.steps * 3 // 5: ['enable = ["si_sdr"]']}
with run:
    for step in range(arguments.steps):
        for command in commands.get(step, []):
            run.send(command)
        quality = train_step(voices(130), voices(450))
        if step % 100 == 0 or step == arguments.steps - 1:
            print(f"SI-SDR at step {step + 1}: {float(quality):.1f} dB")
        if not run.step():
            break
