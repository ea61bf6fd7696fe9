"""Usage: KERAS_BACKEND=torch export_keras.py FOLDER

Exports Keras 3 models as FOLDER/keras_MODEL.WAY.onnx, with an input and its output for compare.py.
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers


def models() -> dict[str, tuple[tuple[int, ...], list[Any]]]:
    return {
        "dense": ((6,), [layers.Dense(8, "relu"), layers.BatchNormalization(), layers.Dropout(0.2),
                         layers.Dense(8, "gelu"), layers.LayerNormalization(),
                         layers.Dense(3, "softmax")]),
        "conv": ((12, 12, 3), [layers.Rescaling(0.5), layers.Conv2D(4, 3, activation="relu"),
                               layers.MaxPooling2D(), layers.Conv2D(6, 2, 2, "same"),
                               layers.BatchNormalization(), layers.ReLU(),
                               layers.DepthwiseConv2D(3, padding="same"), layers.Flatten(),
                               layers.Dense(3)]),
        "pooled": ((12, 2), [layers.Conv1D(4, 3, padding="causal", activation="swish"),
                             layers.AveragePooling1D(2), layers.GlobalAveragePooling1D(),
                             layers.Dense(1, "sigmoid")]),
        "lstm": ((4, 5), [layers.LSTM(6, return_sequences=True), layers.LSTM(3), layers.Dense(2)]),
        "gru": ((4, 5), [layers.Bidirectional(layers.GRU(6)), layers.Dense(2)]),
        "rnn": ((4,), [layers.Embedding(20, 5), layers.SimpleRNN(6), layers.Dense(2)]),
    }


def main() -> None:
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    for name, (shape, stack) in models().items():
        tokens = isinstance(stack[0], layers.Embedding)
        kind = "int32" if tokens else "float32"
        model = keras.Sequential([keras.Input(shape, dtype=kind), *stack])
        for weight in model.weights:
            if len(weight.shape) == 1:
                weight.assign(weight.numpy() + random.uniform(0, 0.3, weight.shape))
        size = (3, *shape)
        x = (random.integers(20, size=size) if tokens else random.normal(size=size)).astype(kind)
        np.save(folder / f"keras_{name}.input.npy", x)
        np.save(folder / f"keras_{name}.output.npy", keras.ops.convert_to_numpy(model(x)))
        fixed = [keras.InputSpec(shape=(2, *shape), dtype=kind)]
        for way, signature in (("free", None), ("fixed", fixed)):
            try:
                model.export(str(folder / f"keras_{name}.{way}.onnx"), format="onnx",
                             verbose=False, input_signature=signature)
            except Exception as error:
                print(f"Keras cannot export {name} as {way}: {str(error)[:200]}", flush=True)


if __name__ == "__main__":
    main()
