"""What the callbacks for Lightning and Transformers have in common."""

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import nn

from thaw._callback import Steering, TrainerState
from thaw._torch.adapter import TorchAdapter
from thaw._torch.hooks import wrap
from thaw._torch.tree import unwrapped

_FIGURES = ("grad_norm/", "learning_rate/")


@contextlib.contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    """For an attribute of the instance, or in front of one of its class."""
    had, before = name in vars(owner), getattr(owner, name, None)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if had:
            setattr(owner, name, before)
        else:
            delattr(owner, name)


def numbers(metrics: Mapping[str, Any], prefixes: Sequence[str]) -> dict[str, float]:
    """Those that are one number, without the first of the prefixes that each has."""
    return {name.removeprefix(next((each for each in prefixes if name.startswith(each)), "")):
            float(value) for name, value in metrics.items()
            if isinstance(value, (int, float)) or torch.is_tensor(value) and value.numel() == 1}


class TorchSteering(Steering):
    """The trainer owns the weights, the optimizers and the place in the data. Its checkpoints
    carry a text from here, with the steering and what has been learnt of the script."""

    _adapter: TorchAdapter | None = None
    _steps = 0  # As the trainer counts them.
    _ways_back: Sequence[Callable[[], None]] = ()

    @property
    def adapter(self) -> TorchAdapter:
        assert self._adapter is not None
        return self._adapter

    def _attach(self, model: nn.Module, optimizer: Any) -> None:
        self._make_way(unwrapped(model))
        self._adapter = TorchAdapter(model, optimizer)

    def _open(self, backward_owner: Any, steps: int, text: str | None, length: int | None) -> None:
        """Unless the script calls `run.loss` itself, what the trainer backpropagates is `loss`."""
        def backward(original: Callable[..., Any], loss: Any, *more: Any, **named: Any) -> Any:
            if loss.numel() == 1 and not adapter.steps.has_unused_loss():
                loss = adapter.loss({"loss": loss}, is_part=True)
            return original(loss, *more, **named)

        adapter, saved = self.adapter, json.loads(text or "{}")
        self._steps = saved.get("steps", steps)
        try:
            if saved:
                adapter.take_notes(saved["notes"])
            self._begin(adapter, length=length,
                        trainer=TrainerState(self._steps, saved.get("bookmark")))
        except BaseException:
            adapter.close()
            raise
        self._wrap(backward_owner, "backward", backward)

    def _wrap(self, owner: Any, method: str, around: Callable[..., Any]) -> None:
        """Until the run is closed."""
        self._ways_back = [*self._ways_back, wrap(owner, method, around)]

    def _step(self) -> None:
        self._steps += 1
        self.run.step()

    def _text(self) -> str:
        return json.dumps({"steps": self._steps, "bookmark": self.run.bookmark(),
                           "notes": self.adapter.notes()})

    def _end(self, complete: bool) -> None:
        """After an error the script has its own flags again, so that an optimizer which it builds
        for another try fits the trainer's checkpoints."""
        ways_back, self._ways_back = self._ways_back, ()
        for way in reversed(ways_back):
            way()
        if self._is_open:
            self.adapter.gives_flags_back = not complete
        super()._end(complete)

    def _validation(self, values: Mapping[str, float]) -> None:
        if values and self.run.steps_done:
            self.run.validation(**values)

    def _for_loggers(self) -> tuple[dict[str, float], str]:
        """The last step's figures, and the commands since the last call."""
        commands = self.run.take_commands()
        figures = {f"thaw/{name}": value for name, value in self.run.row.items()
                   if name.startswith(_FIGURES)}
        if figures or commands:
            figures["thaw/commands"] = len(commands)
        return figures, "\n\n".join(f"Step {step}: {text}" for step, text in commands)
