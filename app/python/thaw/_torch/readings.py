"""Numbers that are computed on the device, and fetched together when one of them is needed."""

from collections import defaultdict
from collections.abc import Sequence

import torch


class Reading:
    def __init__(self, scalars: Sequence[torch.Tensor], waiting: list["Reading"]) -> None:
        self._scalars = scalars
        self._waiting = waiting
        self._values: list[float] | None = None
        waiting.append(self)

    def values(self) -> list[float]:
        if self._values is None:
            self._fetch_all()
        assert self._values is not None
        return self._values

    def _fetch_all(self) -> None:
        scalars = [each for reading in self._waiting for each in reading._scalars]
        if on_devices := [each for each in scalars if not each.is_cpu]:
            scalars = [each.to(on_devices[0].device, torch.float32) for each in scalars]
        values, start = torch.stack(scalars).tolist(), 0
        for reading in self._waiting:
            stop = start + len(reading._scalars)
            reading._values, reading._scalars, start = values[start:stop], (), stop
        self._waiting.clear()


class Readings:
    def __init__(self) -> None:
        self._waiting: list[Reading] = []

    def later(self, scalars: Sequence[torch.Tensor]) -> Reading:
        return Reading(scalars, self._waiting)


def lengths(tensors: list[torch.Tensor]) -> Sequence[torch.Tensor]:
    """The Euclidean length of each, in at least single precision, without leaving the device."""
    if not [each for each in tensors if each.dtype is not torch.float32 or each.is_sparse]:
        return tuple(torch._foreach_norm(tensors))
    kinds = defaultdict(list)
    found: dict[int, torch.Tensor] = {}
    for place, tensor in enumerate(tensors):
        kinds[tensor.device, tensor.dtype].append(place)
    for (_, kind), places in kinds.items():
        dense = [each.coalesce().values() if each.is_sparse else each
                 for each in map(tensors.__getitem__, places)]
        wider = torch.float32 if kind in (torch.float16, torch.bfloat16) else None
        found.update(zip(places, torch._foreach_norm(dense, 2, dtype=wider)))
    return [found[place] for place in range(len(tensors))]
