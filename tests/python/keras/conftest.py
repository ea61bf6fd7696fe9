import itertools
import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import pytest  # noqa: E402

from thaw._keras import KerasAdapter  # noqa: E402


@pytest.fixture
def where(tmp_path):
    """Gives `attach` a new folder, and a schedule from {step: command or commands}."""
    numbers = itertools.count()

    def make(schedule=None):
        number = next(numbers)
        file = tmp_path / f"schedule{number}.toml"
        file.write_text("".join(
            f"[[schedule]]\nat = {at}\n{command}\n" for at, commands in (schedule or {}).items()
            for command in ([commands] if isinstance(commands, str) else commands)))
        return {"out": tmp_path / f"run{number}", "schedule": file if schedule else None}

    return make


@pytest.fixture
def rows(monkeypatch):
    """Every step, as the session is told of it."""
    found, end_step = [], KerasAdapter.end_step

    def spy(adapter):
        found.append(end_step(adapter))
        return found[-1]

    monkeypatch.setattr(KerasAdapter, "end_step", spy)
    return found
