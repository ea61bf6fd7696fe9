"""Steers a PyTorch or Keras model while it trains, in the script where it lives."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from thaw import _earlier
from thaw._adapter import Adapter
from thaw._core import Error, __version__
from thaw._messages import RunWarning
from thaw._run import Run

__all__ = ["Error", "Run", "RunWarning", "__version__", "attach"]


def attach(model: Any, optimizer: Any, out: str | os.PathLike[str] | None = None,
           schedule: str | os.PathLike[str] | None = None, window: bool = False,
           resume: bool = False, *, name: str | None = None, losses: Sequence[str] = (),
           checkpoints: bool | float = True, keep: Mapping[str, Any] | None = None,
           settings: Mapping[str, Any] | None = None) -> Run:
    """Starts a run that steers `model`.

    `optimizer` may be a dict of them, one for each objective. `out` is the run's folder, and
    `schedule` a TOML file whose [[schedule]] is read. `window` opens the desktop app on the run.
    `resume` goes on from the latest checkpoint in `out`, if there is one. `name` is the run's
    title. `losses` names those that commands may mention before `Run.loss` has recorded them.
    `checkpoints` may be the seconds between timed ones, or False. `keep` has further objects with a
    `state_dict` to store, and `settings` the hyperparameters by which runs are compared.
    """
    make_adapter, bare = _framework_of(model)
    earlier, was_open = _earlier.clear_the_way(bare, out)
    adapter = make_adapter(model, optimizer)
    folder, start = out, None
    again = not resume and (was_open or _earlier.is_interactive())
    if earlier is not None and earlier.model() is bare and (
            again or resume and earlier.differs_from(adapter.outline())):
        folder, start, resume = earlier.folder, earlier.going_on(), True
    elif again and out is not None and _earlier.holds_a_run(out) and adapter.rank == 0:
        folder = _earlier.beside(out)
    run = Run(adapter, folder, schedule, window and start is None, resume, name=name, losses=losses,
              checkpoints=checkpoints, keep=keep, settings=settings, start=start)
    _earlier.remember(run, out, run.close)
    return run


def _framework_of(model: Any) -> tuple[Callable[[Any, Any], Adapter], Any]:
    """Its kind of adapter, and the model without wrappers."""
    packages = {base.__module__.partition(".")[0] for base in type(model).__mro__}
    # Keras comes first: on its PyTorch back end, its models are PyTorch's modules too.
    if "keras" in packages:
        from thaw._keras import KerasAdapter
        return KerasAdapter, model
    if "torch" in packages:
        from thaw._torch import TorchAdapter, unwrapped
        return TorchAdapter, unwrapped(model)
    raise Error(f"attach: expected a torch.nn.Module or a Keras 3 model, found "
                f"{type(model).__name__}. Put several modules into a torch.nn.ModuleDict")
