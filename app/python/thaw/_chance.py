"""The state of all sources of random numbers, as plain values that compare and pack."""

import random
import sys
from collections.abc import Mapping
from typing import Any

from thaw._adapter import Adapter


def random_state(adapter: Adapter) -> dict[str, Any]:
    state: dict[str, Any] = {
        "python": random.getstate(),
        "framework": {name: bytes(each) for name, each in adapter.random_state().items()}}
    if numpy_random := sys.modules.get("numpy.random"):
        own = numpy_random.get_state(legacy=False)
        if own["bit_generator"] == "MT19937":
            own["state"]["key"] = own["state"]["key"].tobytes()
            state["numpy"] = own
    return state


def set_random_state(adapter: Adapter, state: Mapping[str, Any]) -> None:
    random.setstate(state["python"])
    adapter.set_random_state({name: bytearray(each) for name, each in state["framework"].items()})
    if own := state.get("numpy"):
        import numpy
        key = numpy.frombuffer(own["state"]["key"], "<u4")
        numpy.random.set_state(own | {"state": own["state"] | {"key": key}})


def seed_all(adapter: Adapter, seed: int) -> None:
    random.seed(seed)
    adapter.seed(seed)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(seed)
