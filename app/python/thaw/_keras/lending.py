"""Lends `fit`'s own step and data to trials, without moving its iterators or its shuffling."""

from __future__ import annotations

import copy
import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import tensorflow as tf

if TYPE_CHECKING:
    from thaw._keras.fit import FitAdapter
    from thaw._run import Run


def _copy_of(dataset: Any, seed: int) -> Any:
    """The same pipeline with shuffling of its own. Iterating the original would advance that."""
    graph = tf.compat.v1.GraphDef.FromString(tf.raw_ops.DatasetToGraphV2(
        input_dataset=tf.data.experimental.to_variant(dataset), external_state_policy=1).numpy())
    for node in [node for node in graph.node if node.op == "ShuffleDatasetV3"]:
        graph.node.add(name=f"{node.name}/generator", op="DummySeedGenerator")
        number = graph.node.add(name=f"{node.name}/seed", op="Const")
        number.attr["dtype"].type = tf.int64.as_datatype_enum
        number.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(seed + 1, tf.int64))
        node.input[2:5] = [number.name, number.name, f"{node.name}/generator"]
    return tf.data.experimental.from_variant(
        tf.raw_ops.DatasetFromGraph(graph_def=graph.SerializeToString()), dataset.element_spec)


def _from_memory(source: Any, seed: int) -> Iterator[Any]:
    """Keras's adapters of arrays and of a PyDataset shuffle by NumPy's or Python's numbers."""
    before = np.random.get_state(), random.getstate()
    np.random.seed(seed)
    random.seed(seed)
    source = copy.copy(source)
    vars(source).update({"enqueuer": None} if hasattr(source, "enqueuer") else {})
    try:
        batches = iter(source.get_numpy_iterator())
        first = next(batches)
    finally:
        np.random.set_state(before[0])
        random.setstate(before[1])
    return itertools.chain([first], batches)


def _as_tensors(spec: Any, batch: Any) -> Any:
    return tf.nest.pack_sequence_as(spec, [
        tf.cast(tf.convert_to_tensor(value), own.dtype) if isinstance(own, tf.TensorSpec) else value
        for own, value in zip(tf.nest.flatten(spec), tf.nest.flatten(batch))])


def _can_repeat(data: Any) -> bool:
    """A generator's batches, once drawn, would be missing from the run."""
    return isinstance(data, (tf.data.Dataset, keras.utils.PyDataset)) or all(
        one is None or hasattr(one, "shape") or np.isscalar(one) for one in tf.nest.flatten(data))


def lend(run: Run, adapter: FitAdapter, fit: Mapping[str, Any]) -> None:
    source, group = fit["epoch_iterator"].data_adapter, adapter.objectives[0].batches

    def single(seed: int) -> Iterable[Any]:
        if isinstance(fit["x"], tf.data.Dataset):
            return (batch for batch in _copy_of(source.get_tf_dataset(), seed))
        return map(partial(_as_tensors, adapter.progress.batch_spec), _from_memory(source, seed))

    def batches(seed: int) -> Iterator[list[Any]]:
        drawn = itertools.chain.from_iterable(
            single(seed + 1000003 * epoch) for epoch in itertools.count())
        while True:
            yield list(itertools.islice(drawn, group))

    def step(batches: list[Any]) -> None:
        for batch in batches:
            adapter.train(iter([batch]))

    def validate() -> dict[str, float]:
        x = fit["val_x"]
        adapter.begin_validation()
        return adapter.validation(adapter.model.evaluate(
            _copy_of(x, 0) if isinstance(x, tf.data.Dataset) else x, fit["val_y"],
            fit["validation_batch_size"] or fit["batch_size"], 0, fit["val_sample_weight"],
            fit["validation_steps"], return_dict=True))

    lent: Callable[[], dict[str, float]] | None = None
    if fit["validation_data"] is not None and _can_repeat(fit["val_x"]):
        lent = validate
    if _can_repeat(fit["x"]):
        run.allow_trials(step, batches, lent)
