"""Numbers that are computed on the device, and fetched together when one of them is needed."""

from collections import defaultdict
from collections.abc import Sequence

import torch


class Reading:
    def __init__(self, tensor: torch.Tensor, waiting: list["Reading"]) -> None:
        self._tensor = tensor
        self._waiting = waiting
        self._values: list[float] | None = None
        waiting.append(self)

    def values(self) -> list[float]:
        if self._values is None:
            self._fetch_all()
        assert self._values is not None
        return self._values

    def _fetch_all(self) -> None:
        tensors = [reading._tensor for reading in self._waiting]
        device = next((each.device for each in tensors if not each.is_cpu), None)
        if device is not None:
            tensors = [each.to(device, non_blocking=True) for each in tensors]
        values, start = torch.cat(tensors).tolist(), 0
        for reading, tensor in zip(self._waiting, tensors):
            stop = start + tensor.numel()
            reading._values, start = values[start:stop], stop
        self._waiting.clear()


class Readings:
    def __init__(self) -> None:
        self._waiting: list[Reading] = []

    def later(self, tensor: torch.Tensor) -> Reading:
        return Reading(tensor.detach().reshape(-1).float(), self._waiting)


def lengths(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    """The Euclidean length of each, in at least single precision, without leaving the device."""
    dense = [each.coalesce().values() if each.is_sparse else each for each in tensors]
    kinds = defaultdict(list)
    for place, tensor in enumerate(dense):
        kinds[tensor.device, tensor.dtype].append(place)
    if len(kinds) == 1:
        return torch.stack(_lengths_of_one_kind(dense))
    found = {}
    for places in kinds.values():
        found.update(zip(places, _lengths_of_one_kind([dense[place] for place in places])))
    return torch.stack([found[place].to(dense[0].device, torch.float32)
                        for place in range(len(dense))])


def _lengths_of_one_kind(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    narrow = tensors[0].dtype in (torch.float16, torch.bfloat16)
    return list(torch._foreach_norm(tensors, 2, dtype=torch.float32 if narrow else None))
