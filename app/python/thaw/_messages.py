"""What the user is told."""

import warnings
from collections.abc import Mapping
from typing import Any

from thaw._core import Error


class RunWarning(UserWarning):
    """Something that the user should know, and that does not stop the run."""


def warn(text: str) -> None:
    """It is about the run, and not about any line of code."""
    warnings.warn_explicit(text, RunWarning, "thaw", 0)


def numbers(values: Mapping[str, Any], source: str) -> dict[str, float]:
    converted = {}
    for name, value in values.items():
        try:
            converted[name] = float(value.detach() if hasattr(value, "detach") else value)
        except (TypeError, ValueError, RuntimeError) as error:
            raise Error(f"{source}: {name} is not one number: {error}") from error
    return converted
