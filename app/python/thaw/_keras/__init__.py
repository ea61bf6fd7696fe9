"""Steers a Keras 3 model on TensorFlow. Importing this refuses any other Keras."""

import keras

from thaw._core import Error

if int(keras.__version__.partition(".")[0]) < 3:
    raise Error(f"attach: expected Keras 3, found {keras.__version__}")
if keras.backend.backend() != "tensorflow":
    raise Error(f"attach: Thaw steers Keras on its TensorFlow back end, and this one is "
                f"{keras.backend.backend()}. Set KERAS_BACKEND=tensorflow")

from thaw._keras.adapter import KerasAdapter  # noqa: E402

__all__ = ["KerasAdapter"]
