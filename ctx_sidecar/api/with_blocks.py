"""One generator, for `with`, for `async with` and as a decorator."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial, wraps
from typing import Any, Generic, ParamSpec, TypeVar, cast

_Given = TypeVar("_Given")
_Arguments = ParamSpec("_Arguments")
_Function = TypeVar("_Function", bound=Callable[..., Any])


class WithBlock(Generic[_Given]):
    def __init__(self, make: Callable[[], AbstractContextManager[_Given]]) -> None:
        self._make, self._manager = make, make()

    def __enter__(self) -> _Given:
        return self._manager.__enter__()

    def __exit__(self, *outcome: Any) -> None:
        self._manager.__exit__(*outcome)

    async def __aenter__(self) -> _Given:
        return self.__enter__()

    async def __aexit__(self, *outcome: Any) -> None:
        self.__exit__(*outcome)

    def __call__(self, function: _Function) -> _Function:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("A generator runs after its call has returned: use `with` inside it")

        def run(*arguments: Any, **named: Any) -> Any:
            with self._make():
                return function(*arguments, **named)

        async def run_async(*arguments: Any, **named: Any) -> Any:
            with self._make():
                return await function(*arguments, **named)

        return cast(_Function, wraps(function)(run_async if inspect.iscoroutinefunction(function) else run))


def with_block(generator: Callable[_Arguments, Iterator[_Given]]) -> Callable[_Arguments, WithBlock[_Given]]:
    @wraps(generator)
    def block(*arguments: _Arguments.args, **named: _Arguments.kwargs) -> WithBlock[_Given]:
        return WithBlock(partial(contextmanager(generator), *arguments, **named))

    return block
