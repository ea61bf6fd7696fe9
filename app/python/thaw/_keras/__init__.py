"""Steers a Keras 3 model on TensorFlow. Importing this refuses any other Keras."""

import keras

from thaw._adapter import require
from thaw._core import Error

require("keras", keras.__version__)
if keras.backend.backend() != "tensorflow":
    raise Error(f"attach: Thaw steers Keras on its TensorFlow back end, and this one is "
                f"{keras.backend.backend()}. Set KERAS_BACKEND=tensorflow")

from thaw._keras.adapter import KerasAdapter  # noqa: E402

__all__ = ["KerasAdapter"]
