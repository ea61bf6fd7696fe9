"""Puts a script's whole state together for a checkpoint, and takes it apart again."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thaw import _core
from thaw._adapter import Adapter
from thaw._core import Error
from thaw._messages import warn
from thaw._place import Mark, Place
from thaw._ranks import Ranks
from thaw._state import State, Stored, of_bytes, pack, unpack

if TYPE_CHECKING:
    from thaw._core import Checkpoint, Stream

_NOTES = "thaw/notes"
_SEQUEL = "sequel.json"


class Keeper:
    """The adapter has the framework's part. This adds `keep`, and every rank's place.

    A loop may do more between a checkpoint and its next step, such as validate or step a scheduler,
    and a resumed loop leaves that out. What it changed is the checkpoint's sequel, in a small file.
    """

    def __init__(self, adapter: Adapter, ranks: Ranks, keep: Mapping[str, Any]) -> None:
        for name, each in keep.items():
            if not (hasattr(each, "state_dict") and hasattr(each, "load_state_dict")):
                raise Error(f"keep: {name} is a {type(each).__name__}, which lacks state_dict and "
                            "load_state_dict")
        self._adapter, self._ranks, self.keep = adapter, ranks, dict(keep)
        self.place = Place(adapter)
        self.folder = ""
        self._told: Mark = {}  # This rank's mark, as rank 0 has it.
        self._marks: list[Mark] = [{} for _ in range(adapter.ranks)]
        self._captured_step: int | None = None
        ranks.offer(self._write_part)

    def capture(self, step: int) -> tuple[State, Sequence[str | int]]:
        """On rank 0. The texts name the files in which the others have put their parts."""
        parts: Sequence[str | int] = ()
        if self._adapter.sharded:
            if not (self.folder and self._ranks.together):
                return State({}, {}, ""), parts
            parts = self._ranks.everywhere(self._write_part, step)[1:]
        self._captured_step = step
        return self._state([self.place.latest, *self._marks[1:]]), parts

    def restore(self, file: str, part: str = "all", verified: bool = True) -> Checkpoint:
        """On every rank. `part` is "all", "weights" (with the optimizers' state) or "keep"."""
        adapter = self._adapter
        checkpoint = _core.read_checkpoint(file, verified)
        others = {name: _stored(each) for name, each in checkpoint["others"].items()}
        state = State({name: _stored(each) for name, each in checkpoint["weights"].items()},
                      {name: each for name, each in others.items() if not name.startswith("thaw/")},
                      checkpoint["text"], format=checkpoint["format"])
        own = others.get(f"{_NOTES}/{adapter.rank}", others.get(f"{_NOTES}/0"))
        notes = json.loads(own.read()) if own else {"keep": {}}
        if part == "all" and own:
            notes["marks"] = json.loads(others[f"{_NOTES}/0"].read())["marks"]
            with contextlib.suppress(OSError, ValueError, KeyError):
                sequel = json.loads(Path(self.folder, _SEQUEL).read_bytes())
                if sequel["step"] == checkpoint["step"]:
                    notes["marks"], state.sequel = sequel["marks"], sequel["adapter"]
        if part != "keep":
            adapter.restore(state, only_weights=part == "weights")
        for name, each in self.keep.items() if part != "weights" else ():
            if name in notes["keep"]:
                each.load_state_dict(unpack(notes["keep"][name], others, adapter))
            elif adapter.rank == 0:
                warn(f"The checkpoint of step {checkpoint['step']} has nothing for keep['{name}'], "
                     "which starts afresh")
        marks = unpack(notes["marks"], {}, adapter) if part == "all" and own else []
        if adapter.rank < len(marks) and marks[adapter.rank]:
            # Rank 0 may have been told of the end of the loop after the others last spoke.
            shared = ("position", "epoch", "generators") if marks[0]["epoch"] is None else ()
            self.place.go_to(marks[adapter.rank] | {key: marks[0][key] for key in shared})
        return checkpoint

    def drop_sequel(self, unless_of: int) -> None:
        with contextlib.suppress(OSError, ValueError, KeyError):
            if json.loads((file := Path(self.folder, _SEQUEL)).read_bytes())["step"] != unless_of:
                file.unlink()

    def news(self) -> Mark:
        """What has changed of this rank's mark since it was last asked."""
        told, self._told = self._told, self.place.latest
        return {key: each for key, each in self._told.items() if told.get(key, ...) != each}

    def hear(self, news: Sequence[Mark]) -> None:
        self._marks = [mark | more for mark, more in zip(self._marks, news)]

    def follow_up(self, step: int, own: Mark, sequel: str | None) -> None:
        """On rank 0, in the step after `step`, with the mark from before it began."""
        if self._captured_step == step:
            self._captured_step = None
            marks = pack([own, *self._marks[1:]], self._adapter, "")[0]
            write_json(Path(self.folder, _SEQUEL),
                       {"step": step, "marks": marks, "adapter": sequel})

    def _state(self, marks: list[Mark]) -> State:
        adapter = self._adapter
        state = adapter.capture()
        others, kept = dict(state.others), {}
        for name, each in self.keep.items():
            kept[name], tensors = pack(each.state_dict(), adapter,
                                       f"thaw/keep/{adapter.rank}/{name}")
            others.update(tensors)
        notes = {"keep": kept, "marks": pack(marks, adapter, "")[0]}
        others[f"{_NOTES}/{adapter.rank}"] = of_bytes(json.dumps(notes).encode())
        return State(state.weights, others, state.text)

    def _write_part(self, step: int) -> str | int:
        if self._adapter.rank == 0:
            return ""
        return _core.write_part(self.folder, step, self._adapter.rank, self._adapter.ranks,
                                self._state([]))


def write_json(file: Path, value: Any) -> None:
    """Whole or not at all. The session warns of a folder that cannot be written."""
    draft = file.with_suffix(".partial")
    with contextlib.suppress(OSError):
        draft.write_text(json.dumps(value))
        os.replace(draft, file)


def _stored(stream: Stream) -> Stored:
    def read() -> bytearray:
        stream.read_into(data := bytearray(stream.size), 0)
        return data

    return Stored(stream.dtype, stream.shape, read, read_into=stream.read_into, size=stream.size)
