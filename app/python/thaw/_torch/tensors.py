"""Tensors as Thaw stores them: in their own types, a shard by itself, and one at a time."""

import ctypes
from collections.abc import Mapping
from typing import Any

import torch

from thaw._state import Stored

_TYPES = {"F64": torch.float64, "F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16,
          "I64": torch.int64, "I32": torch.int32, "I16": torch.int16, "I8": torch.int8,
          "U64": torch.uint64, "U32": torch.uint32, "U16": torch.uint16, "U8": torch.uint8,
          "BOOL": torch.bool, "F8_E4M3": torch.float8_e4m3fn, "F8_E5M2": torch.float8_e5m2}
_NAMES = {dtype: name for name, dtype in _TYPES.items()}


def is_sharded(tensor: torch.Tensor) -> bool:
    return type(tensor).__name__ == "DTensor"


def local(tensor: torch.Tensor) -> torch.Tensor:
    """This rank's part, in the same memory."""
    return tensor.detach().to_local() if is_sharded(tensor) else tensor


def is_plain(tensor: torch.Tensor) -> bool:
    """Whether it has numbers of its own, unlike one that is offloaded or packed by a library."""
    return not tensor.is_meta and (is_sharded(tensor) or type(tensor.data) is torch.Tensor)


def on_host(tensor: torch.Tensor) -> torch.Tensor:
    return local(tensor).detach().to("cpu", copy=True)


def first_row(tensor: torch.Tensor) -> int:
    """Of this rank's shard. Rows are dealt out as by `torch.chunk`."""
    for axis, placement in enumerate(tensor.placements):
        if placement.is_shard():
            each = -(-len(tensor) // tensor.device_mesh.size(axis))
            return int(min(each * tensor.device_mesh.get_local_rank(axis), len(tensor)))
    return 0


def stored(tensor: torch.Tensor) -> Stored:
    """A complex number is a last axis of two. What is sparse or quantised is written out."""
    def read() -> Any:
        dense = part.dequantize() if part.is_quantized else part.to_dense()
        dense = torch.view_as_real(dense.resolve_conj()) if dense.is_complex() else dense
        dense = dense.to("cpu", dtype).contiguous()
        # Not by numpy(), after which the tensor could never be resized, as observers are.
        data: Any = (ctypes.c_char * dense.nbytes).from_address(dense.data_ptr())
        data.owner = dense
        return data if dense.nbytes else b""

    part = local(tensor).detach()
    dtype = part.dtype.to_real() if part.is_complex() else part.dtype
    dtype = dtype if dtype in _NAMES else torch.float32
    return Stored(_NAMES[dtype], [*part.shape, *[2] * part.is_complex()], read,
                  rows=(first_row(tensor), len(tensor)) if is_sharded(tensor) else None)


def loaded(source: Stored, like: torch.Tensor | None = None) -> torch.Tensor:
    """On the host. With `like` it is complex if that is, and only the rows of its shard."""
    shape = list(source.shape)
    if like is not None and is_sharded(like):
        shape[0] = len(local(like))
        data = source.read_rows(first_row(like), shape[0])
    else:
        data = source.read()
    tensor = torch.empty(shape, dtype=_TYPES[source.dtype], device="cpu")
    if tensor.numel():
        tensor.view(-1).view(torch.uint8).copy_(torch.frombuffer(data, dtype=torch.uint8))
    return torch.view_as_complex(tensor) if like is not None and like.is_complex() else tensor


def placed(part: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """A tensor from the host where `like` is, as this rank's shard if that is sharded."""
    if not is_sharded(like):
        return part.to(like.device)
    whole = torch.empty_like(like, dtype=part.dtype)
    local(whole).copy_(part)
    return whole


def overwrite(target: torch.Tensor, value: torch.Tensor) -> None:
    """Unseen by autograd, which may have saved the target. A buffer may take another shape."""
    own = local(target).data
    if target.is_sparse:
        target.detach().copy_(value if value.is_sparse else value.to_sparse(target.sparse_dim()))
    elif own.shape != value.shape:
        target.data = value.to(own, copy=True)
    else:
        with torch.inference_mode(own.is_inference()):
            own.copy_(value)


def _devices(model_devices: set[torch.device]) -> dict[str, tuple[Any, torch.device]]:
    """By the device's type and its place among those of that type, as a rank's number may vary."""
    found = {}
    for kind in {device.type for device in model_devices} - {"cpu", "meta"}:
        own = sorted((each for each in model_devices if each.type == kind), key=str)
        found.update({f"{kind}{place}": (torch.get_device_module(kind), device)
                      for place, device in enumerate(own)})
    return found


class Devices:
    """The processor, and each device on which this rank has a part of the model: their generators
    of random numbers, and their memory."""

    def __init__(self, devices: set[torch.device]) -> None:
        self._devices = _devices(devices)

    def follow(self, devices: set[torch.device]) -> None:
        self._devices = _devices(devices)

    def random_state(self) -> dict[str, Any]:
        return {"cpu": torch.get_rng_state().numpy(),
                **{name: owner.get_rng_state(device).numpy()
                   for name, (owner, device) in self._devices.items()}}

    def set_random_state(self, state: Mapping[str, Any]) -> None:
        for name, data in state.items():
            tensor = torch.frombuffer(bytearray(data), dtype=torch.uint8)
            if name == "cpu":
                torch.set_rng_state(tensor)
            elif name in self._devices:
                owner, device = self._devices[name]
                owner.set_rng_state(tensor, device)

    def seed(self, seed: int) -> None:
        torch.default_generator.manual_seed(seed)
        for owner, device in self._devices.values():
            owner.set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)

    def peak_memory(self) -> int | None:
        """The most bytes in use on the devices since the last call."""
        peaks = []
        for owner, device in self._devices.values():
            if hasattr(owner, "max_memory_allocated"):
                peaks.append(owner.max_memory_allocated(device))
                owner.reset_peak_memory_stats(device)
        return sum(peaks) if peaks else None
