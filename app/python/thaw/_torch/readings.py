"""Numbers that are computed on the device, and fetched together when one of them is needed."""

from collections import defaultdict
from collections.abc import Sequence

import torch

from thaw._core import lengths_at
from thaw._torch import private


class Reading:
    __slots__ = ("scalars", "found", "_waiting")

    def __init__(self, found: list[float] | None, scalars: Sequence[torch.Tensor] = (),
                 waiting: Sequence["Reading"] = ()) -> None:
        self.found = found
        self.scalars = scalars
        self._waiting = waiting

    def values(self) -> list[float]:
        return self._fetch_all() if self.found is None else self.found

    def _fetch_all(self) -> list[float]:
        waiting = [reading for reading in self._waiting if reading.found is None]
        scalars = [each for reading in waiting for each in reading.scalars]
        if on_devices := [each for each in scalars if not each.is_cpu]:
            scalars = [each.to(on_devices[0].device, torch.float32) for each in scalars]
        values, start = torch.stack(scalars).tolist(), 0
        for reading in waiting:
            stop = start + len(reading.scalars)
            reading.found, reading.scalars, start = values[start:stop], (), stop
        return self.values()


class Readings:
    """What lies in the processor's memory is read at once: an operation of PyTorch costs more."""

    def __init__(self) -> None:
        self._waiting: list[Reading] = []

    def number(self, scalar: torch.Tensor) -> Reading:
        return Reading([scalar.item()]) if scalar.is_cpu else self._later([scalar.data.clone()])

    def lengths(self, tensors: list[torch.Tensor]) -> Reading:
        """The Euclidean length of each, in at least single precision."""
        plain, single, strided = torch.Tensor, torch.float32, torch.strided
        arrays = [(each.data_ptr(), each.numel()) for each in tensors
                  if type(each) is plain and each.is_cpu and each.dtype is single
                  and each.layout is strided and (
                      each.is_contiguous()
                      or each.is_contiguous(memory_format=torch.channels_last))]
        if len(arrays) == len(tensors):
            return Reading(lengths_at(arrays))
        return self._later(_lengths_on_devices(tensors))

    def _later(self, scalars: Sequence[torch.Tensor]) -> Reading:
        if self._waiting and self._waiting[-1].found is not None:
            self._waiting = []
        self._waiting.append(Reading(None, scalars, self._waiting))
        return self._waiting[-1]


def _lengths_on_devices(tensors: list[torch.Tensor]) -> Sequence[torch.Tensor]:
    kinds = defaultdict(list)
    found: dict[int, torch.Tensor] = {}
    for place, tensor in enumerate(tensors):
        kinds[tensor.device, tensor.dtype].append(place)
    for (_, kind), places in kinds.items():
        dense = [each.coalesce().values() if each.is_sparse else each
                 for each in map(tensors.__getitem__, places)]
        wider = torch.float32 if kind in (torch.float16, torch.bfloat16) else None
        found.update(zip(places, private.lengths(dense, wider)))
    return [found[place] for place in range(len(tensors))]
