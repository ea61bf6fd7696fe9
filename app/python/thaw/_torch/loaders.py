"""What `run.batches` and the trainers' trials need to know of a DataLoader."""

import copy
import itertools
import random
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import IterableDataset

_MOST_BATCHES = 10_000  # Of an epoch, among which a trial's are drawn.


def _parts(loader: Any) -> list[Any]:
    """The loader, and its samplers within whatever wraps them."""
    parts = [loader]
    for part in parts:
        for name in ("base_dataloader", "batch_sampler", "sampler"):
            inner = getattr(part, name, None)
            if inner is not None and not any(inner is each for each in parts):
                parts.append(inner)
    return parts


def generators(loader: Any) -> list[torch.Generator]:
    found = [getattr(each, "generator", None) for each in _parts(loader)]
    return list({id(each): each for each in found if isinstance(each, torch.Generator)}.values())


def begin_epoch(loader: Any, epoch: int) -> None:
    for part in _parts(loader):
        if callable(getattr(part, "set_epoch", None)):
            part.set_epoch(epoch)


def batches_beside(loader: Any, seed: int | None) -> Iterator[Any]:
    """A loader's batches, without touching it, its sampler or its workers. With a seed they come in
    its order and without end, and with none once, in their own."""
    loader = getattr(loader, "base_dataloader", loader)
    if not hasattr(loader, "dataset"):
        source = loader if isinstance(loader, list) else list(
            itertools.islice(copy.deepcopy(loader), _MOST_BATCHES))
        yield from map(source.__getitem__, _order(len(source), seed))
    elif isinstance(loader.dataset, IterableDataset):
        while True:
            yield from torch.utils.data.DataLoader(
                copy.deepcopy(loader.dataset), loader.batch_size, collate_fn=loader.collate_fn,
                drop_last=loader.drop_last, generator=torch.Generator())
            if seed is None:
                return
    else:
        is_batched = loader.batch_sampler is not None
        sampler = copy.deepcopy(loader.batch_sampler if is_batched else loader.sampler,
                                {id(loader.dataset): loader.dataset})
        with torch.random.fork_rng(devices=()):
            torch.default_generator.manual_seed(seed or 0)
            keys = list(itertools.islice(sampler, None if seed is None else _MOST_BATCHES))
        chosen = map(keys.__getitem__, _order(len(keys), seed))
        how: dict[str, Any] = ({"batch_sampler": chosen} if is_batched
                               else {"sampler": chosen, "batch_size": None})
        yield from torch.utils.data.DataLoader(loader.dataset, collate_fn=loader.collate_fn,
                                               generator=torch.Generator(), **how)


def _order(count: int, seed: int | None) -> Iterator[int]:
    if seed is None or not count:
        return iter(range(count))
    chance = random.Random(seed)
    return itertools.chain.from_iterable(chance.sample(range(count), count)
                                         for _ in itertools.count())


def in_groups(batches: Iterator[Any], size: int) -> Iterator[list[Any]]:
    while group := list(itertools.islice(batches, size)):
        yield group
