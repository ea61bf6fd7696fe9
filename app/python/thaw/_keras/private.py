"""All that Thaw uses of Keras and TensorFlow beyond their public interfaces, and what for.

There is one stack walk, in `frame_of_fit`.
"""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
import tensorflow as tf
from keras.src.backend.common import global_state
from tensorflow.python.eager import record
from tensorflow.python.framework import op_callbacks

from thaw._core import Error

LAYER = {
    "_layers": "the tree",
    "_trainable": "to set one flag and not those below it. TensorFlow's variables have it too",
    "_trainable_variables": "to tell a frozen variable from a statistic",
}
OPTIMIZER = {
    "_iterations": "a step count for each variable",
    "_learning_rate": "a rate for each variable",
    "_apply_weight_decay": "decay at that rate",
    "_backend_update_step": "an update with that count and rate",
    "_variables": "the order of the state in a saved file",
    "_trainable_variables": "to show it only the variables that it is to update",
    "_trainable_variables_indices": "the same",
    "_var_key": "the same",
    "_update_model_variables_moving_average": "an average that starts at a variable's first update",
}
MODEL = {
    "_symbolic_build": "to know the variables before the first step of fit",
    "_compile_loss": "the compiled losses one by one",
    "_initial_epoch": "to go on at a later epoch",
}
COMPILED_LOSS = {"_flat_losses": "the compiled losses one by one"}
EPOCH_ITERATOR = {
    "_distributed_dataset": "the shapes of a batch, without drawing one",
    "catch_stop_iteration": "to pass over the epochs that are done",
    "data_adapter": "batches for trials",
}
GRAPH = {"_variable_creator_stack": "to make optimizer state without a second trace"}
ACCUMULATORS = "_accumulated_gradients"  # For the norm of a gradient over several batches.

tape_is_recording = record.could_possibly_record
watch_operations = op_callbacks.add_op_callback
stop_watching_operations = op_callbacks.remove_op_callback


def require(owner: Any, names: dict[str, str]) -> None:
    """Refuses a version that lacks one of the names."""
    for name in names:
        if not hasattr(owner, name):
            raise Error(f"attach: exact steering needs {type(owner).__name__}.{name}, which Keras "
                        f"{keras.__version__} on TensorFlow {tf.__version__} lacks. Thaw is "
                        f"tested with Keras 3.15 on TensorFlow 2.19")


def spare_autograph(function: Any) -> Any:
    """AutoGraph then calls it as it is. The public way costs time at each call."""
    function.autograph_info__ = None
    return function


def global_seeds() -> Any:
    """The generator behind `keras.random` without a seed, or None before its first use."""
    return global_state.get_global_attribute("global_seed_generator")


@contextmanager
def outside_trace() -> Iterator[None]:
    """Eager, and unseen by tf.function, which traces again or raises if a variable is made."""
    graph = tf.compat.v1.get_default_graph()
    require(graph, GRAPH)
    creators, graph._variable_creator_stack = graph._variable_creator_stack, []
    try:
        with tf.init_scope():
            yield
    finally:
        graph._variable_creator_stack = creators


def frame_of_fit() -> dict[str, Any]:
    """The local names of the running `fit`, which tells a callback neither its data nor peers."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_name == "fit" and "epoch_iterator" in frame.f_locals:
            return dict(frame.f_locals)
        frame = frame.f_back
    raise Error("Steer: expected to be a callback of Keras's fit. In a loop of your own, use "
                "thaw.attach")
