"""Lets rank 0, which has the session, lead the other processes of a script."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from thaw._adapter import Adapter
from thaw._core import Error


class _Call(NamedTuple):
    name: str
    arguments: tuple[Any, ...]


class Ranks:
    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self._offered: dict[str, Callable[..., Any]] = {}
        self.together = adapter.ranks == 1  # Whether the others are listening.

    def offer(self, *methods: Callable[..., Any]) -> None:
        """Lets `everywhere` call these."""
        self._offered.update({method.__qualname__: method for method in methods})

    def lead(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Every rank calls this. Rank 0 does the work, and all get its result, or its error."""
        adapter = self._adapter
        if self.together:
            return work(*arguments)
        if adapter.rank > 0:
            while isinstance(message := adapter.share(None), _Call):
                self._answer(message)
            if isinstance(message, Error):
                raise message
            return message
        self.together = True
        try:
            result = work(*arguments)
        except Exception as error:
            adapter.share(Error(str(error)))
            raise
        finally:
            self.together = False
        return adapter.share(result)

    def everywhere(self, method: Callable[..., Any], *arguments: Any) -> Sequence[Any]:
        """Within `lead`: calls the method on every rank, and returns their results."""
        if self._adapter.ranks == 1:
            return [method(*arguments)]
        assert self.together
        results = self._answer(self._adapter.share(_Call(method.__qualname__, arguments)))
        for result in results:
            if isinstance(result, Exception):
                raise result
        return results

    def _answer(self, call: _Call) -> Sequence[Any]:
        try:
            result = self._offered[call.name](*call.arguments)
        except Exception as error:
            told = Error(f"On rank {self._adapter.rank}: {type(error).__name__}: {error}")
            return [error, *self._adapter.gather(told)]
        return self._adapter.gather(result)
