"""What a checkpoint holds of a script, and how Python's values get there without pickling."""

from __future__ import annotations

import base64
import collections
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from thaw._core import Error

if TYPE_CHECKING:
    from thaw._adapter import Adapter

Buffer: TypeAlias = Any  # Whatever `memoryview` takes, if it is C-contiguous.

_NUMPY_TYPES = {"BOOL": "?", "F16": "<f2", "F32": "<f4", "F64": "<f8", "C64": "<c8",
                **{f"{kind.upper()}{8 * size}": f"<{kind}{size}"
                   for kind in "iu" for size in (1, 2, 4, 8)}}
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}


@dataclass
class Stored:
    """A tensor whose bytes stay where they are, in a model or a file, until they are wanted."""

    dtype: str  # As safetensors names it: "F32", "BF16", "I64".
    shape: Sequence[int]
    read: Callable[[], Buffer]  # From a checkpoint, it gives a new bytearray.
    _: KW_ONLY
    rows: tuple[int, int] | None = None  # Of a shard: its first row, and the rows of the whole.
    # From a checkpoint: fills a writable buffer with the bytes from that one on.
    read_into: Callable[[Buffer, int], None] | None = None
    size: int = 0  # From a checkpoint: its bytes.

    def read_rows(self, first: int, count: int) -> bytearray:
        assert self.read_into is not None
        row = self.size // max(self.shape[0], 1)
        self.read_into(part := bytearray(count * row), first * row)
        return part


@dataclass
class State:
    weights: Mapping[str, Stored]  # What an export of the weights holds, under these names.
    others: Mapping[str, Stored]  # The optimizers' state and the like.
    text: str  # Whatever else the adapter needs back.
    # What the adapter noted in the step after the checkpoint, of things that a loop changes between
    # two steps, such as a scheduler at the end of an epoch. None if there was no such step.
    sequel: str | None = None
    format: int = 3  # Of the run that wrote it. In format 2, every tensor is of float32.


def of_bytes(data: Buffer) -> Stored:
    return Stored("U8", [memoryview(data).nbytes], lambda: data)


def pack(value: Any, adapter: Adapter, prefix: str) -> tuple[Any, dict[str, Stored]]:
    """What JSON can hold, and the tensors that it names, whose names begin with `prefix`."""
    tensors: dict[str, Stored] = {}
    numpy = sys.modules.get("numpy")

    def named(stored: Stored, path: str) -> str:
        while path in tensors:
            path += "'"
        tensors[path] = stored
        return path

    def packed(item: Any, path: str) -> Any:
        if numpy and isinstance(item, (numpy.ndarray, numpy.generic)):
            if dtype := next((name for name, code in _NUMPY_TYPES.items() if item.dtype == code),
                             None):
                stored = Stored(dtype, item.shape, item.tobytes)
                return {"array" if isinstance(item, numpy.ndarray) else "scalar":
                        named(stored, path)}
        if item is None or isinstance(item, (bool, int, str)):
            return item
        if isinstance(item, float):
            return item if math.isfinite(item) else {"float": repr(item)}
        if isinstance(item, (bytes, bytearray)):
            return {"bytes": base64.b64encode(item).decode()}
        if (tensor := adapter.stored(item)) is not None:
            return {"tensor": named(tensor, path)}
        if isinstance(item, Mapping):
            table = {"counter" if isinstance(item, collections.Counter) else "dict":
                     [[packed(key, path), packed(each, f"{path}/{key}")]
                      for key, each in item.items()]}
            # PyTorch's modules read their versions from it.
            if (metadata := getattr(item, "_metadata", None)) is not None:
                table["metadata"] = packed(metadata, path)
            return table
        if isinstance(item, (list, collections.deque, *_COLLECTIONS.values())):
            items = [packed(each, f"{path}/{place}") for place, each in enumerate(item)]
            if isinstance(item, collections.deque):
                return {"deque": items, "most": item.maxlen}
            return next(({name: items} for name, kind in _COLLECTIONS.items()
                         if isinstance(item, kind)), items)
        raise Error(f"{path} is a {type(item).__name__}, which a checkpoint cannot hold. It takes "
                    "tensors, arrays, numbers and texts, in lists and dicts")

    return packed(value, prefix.rstrip("/")), tensors


def unpack(packed: Any, tensors: Mapping[str, Stored], adapter: Adapter) -> Any:
    def value(item: Any) -> Any:
        if isinstance(item, list):
            return [value(each) for each in item]
        if not isinstance(item, dict):
            return item
        kind, content = next(iter(item.items()))
        if kind in ("dict", "counter"):
            table = {value(key): value(each) for key, each in content}
            if "metadata" in item:
                table = collections.OrderedDict(table)
                setattr(table, "_metadata", value(item["metadata"]))
            return collections.Counter(table) if kind == "counter" else table
        if kind == "tensor":
            return adapter.loaded(tensors[content])
        if kind in ("array", "scalar"):
            import numpy
            stored = tensors[content]
            array = numpy.frombuffer(stored.read(), _NUMPY_TYPES[stored.dtype])
            return array.reshape(stored.shape) if kind == "array" else array[0]
        if kind == "deque":
            return collections.deque(value(content), item["most"])
        if kind in _COLLECTIONS:
            return _COLLECTIONS[kind](value(content))
        return float(content) if kind == "float" else base64.b64decode(content)

    return value(packed)
