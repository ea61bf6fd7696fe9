"""Steers a PyTorch or Keras model while it trains, in the script where it lives."""

import os
from collections.abc import Sequence
from typing import Any

from thaw._adapter import Adapter
from thaw._core import Error, __version__
from thaw._run import Run, RunWarning

__all__ = ["Error", "Run", "RunWarning", "__version__", "attach"]


def attach(model: Any, optimizer: Any, out: str | os.PathLike[str] | None = None,
           schedule: str | os.PathLike[str] | None = None, window: bool = False,
           resume: bool = False, *, name: str | None = None, losses: Sequence[str] = ()) -> Run:
    """Starts a run that steers `model`.

    `optimizer` may be a dict of them, one for each objective. `out` is the run's folder, and
    `schedule` a TOML file whose [[schedule]] is read. `window` opens the desktop app on the run.
    `resume` goes on from the latest checkpoint in `out`, if there is one. `name` is the run's
    title. `losses` names those that commands may mention before `Run.loss` has recorded them.
    """
    return Run(_adapter_for(model, optimizer), out, schedule, window, resume, name=name,
               losses=losses)


def _adapter_for(model: Any, optimizer: Any) -> Adapter:
    packages = {base.__module__.partition(".")[0] for base in type(model).__mro__}
    # Keras comes first: on its PyTorch back end, its models are PyTorch's modules too.
    if "keras" in packages:
        from thaw._keras import KerasAdapter
        return KerasAdapter(model, optimizer)
    if "torch" in packages:
        from thaw._torch import TorchAdapter
        return TorchAdapter(model, optimizer)
    raise Error(f"attach: expected a torch.nn.Module or a Keras 3 model, found "
                f"{type(model).__name__}. Put several modules into a torch.nn.ModuleDict")
