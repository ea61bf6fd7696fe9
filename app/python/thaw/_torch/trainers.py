"""What the callbacks for Lightning and Transformers have in common."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from torch import nn

from thaw._core import Error
from thaw._run import Run, warn
from thaw._torch.adapter import TorchAdapter
from thaw._torch.gradients import can_train


@contextlib.contextmanager
def all_thawed(model: nn.Module) -> Iterator[None]:
    """While a trainer makes its optimizer, so that its own rules put each parameter in a group."""
    frozen = [each for each in model.parameters()
              if not nn.parameter.is_lazy(each) and not each.requires_grad and can_train(each)]
    for parameter in frozen:
        parameter.requires_grad_(True)
    try:
        yield
    finally:
        for parameter in frozen:
            parameter.requires_grad_(False)


def wrap(owner: Any, method: str, around: Callable[..., Any]) -> Callable[[], None]:
    """Has `around` called in the method's place, with the method first. Returns the way back."""
    own = vars(owner).get(method)
    setattr(owner, method, partial(around, getattr(owner, method)))
    return partial(delattr, owner, method) if own is None else partial(setattr, owner, method, own)


class Steering:
    def __init__(self, out: str | os.PathLike[str] | None = None,
                 schedule: str | os.PathLike[str] | None = None, window: bool = False,
                 resume: bool = False, *, name: str | None = None,
                 losses: Sequence[str] = ()) -> None:
        """The arguments are those of `thaw.attach`."""
        self._start = partial(Run, out=out, schedule=schedule, window=window, resume=resume,
                              name=name, losses=losses)
        self._run: Run | None = None
        self._unwrap: Callable[[], None] | None = None
        self._behind = 0  # The steps that a resumed trainer needs to get to where the run is.
        self._saved: str | None = None

    @property
    def run(self) -> Run:
        """For `run.loss` within a training step, `run.send` and the rest."""
        if self._run is None:
            raise Error("Steer.run: training has not begun")
        return self._run

    @property
    def _is_open(self) -> bool:
        return self._unwrap is not None

    def _open(self, model: nn.Module, optimizer: Any, backward_owner: Any, step: int) -> None:
        """Unless the script calls `run.loss` itself, what the trainer backpropagates is `loss`.

        `step` is that of the trainer's own checkpoint, or 0.
        """
        self._close()
        adapter = self._adapter = TorchAdapter(model, optimizer)
        self._run = self._start(adapter)

        def backward(original: Callable[..., Any], loss: Any, *more: Any, **named: Any) -> Any:
            if loss.numel() == 1 and not adapter.has_unused_loss():
                loss = adapter.loss({"loss": loss}, is_part=True)
            return original(loss, *more, **named)
        self._unwrap = wrap(backward_owner, "backward", backward)
        self._behind = max(self._run.steps_done - step, 0) if step else 0
        adapter.idle(self._behind > 0)
        if self._behind:
            warn(f"The trainer goes on from step {step}, and the run has the weights of step "
                 f"{self._run.steps_done}. The batches in between are passed without an update")
        elif 0 < self._run.steps_done < step:
            warn(f"The trainer goes on from step {step}, but with the weights and optimizer state "
                 f"of the run's step {self._run.steps_done}")

    def _step(self) -> None:
        if self._behind:
            self._adapter.end_step()
            self._behind -= 1
            self._adapter.idle(self._behind > 0)
        else:
            self.run.step()

    def _save(self) -> None:
        """Beside the trainer's checkpoint, so that a run which is killed is never behind it."""
        if self._is_open:
            earlier, self._saved = self._saved, self.run.save() or self._saved
            if earlier not in (None, self._saved):
                Path(str(earlier)).unlink(missing_ok=True)

    def _close(self) -> None:
        unwrap, self._unwrap = self._unwrap, None
        if unwrap is not None:
            unwrap()
            self.run.close()

    def _validation(self, metrics: Mapping[str, Any], prefixes: Sequence[str]) -> None:
        values = {}
        for name, value in metrics.items():
            if isinstance(value, (int, float)) or hasattr(value, "numel") and value.numel() == 1:
                prefix = next((each for each in prefixes if name.startswith(each)), "")
                values[name.removeprefix(prefix)] = value
        if values and self.run.steps_done and not self._behind:
            self.run.validation(**values)
