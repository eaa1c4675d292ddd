"""The words that this process shows: English as written, unless it has been given a catalogue.

A process serves one client, so the choice is global. `locales/` finds the catalogues.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct

if TYPE_CHECKING:
    from gettext import NullTranslations

_Key = TypeVar("_Key")


class Voice(Struct, frozen=True):
    catalogue: "NullTranslations | None" = None
    key: str = ""  # the same for the same words, so that caches which hold words can be kept apart
    advises_commands: bool = True  # whether the user has our command line


_voice = Voice()


def voice() -> Voice:
    return _voice


def speak(chosen: Voice) -> None:
    global _voice
    _voice = chosen


def tr(message: str, /, **values: object) -> str:
    """The message in the chosen language, with the values in its braces. With no values, braces are text."""
    if _voice.catalogue and message:
        return _filled(_voice.catalogue.gettext(message), message, values)
    return message.format_map(values) if values else message


def trn(singular: str, plural: str, count: int, /, **values: object) -> str:
    """Like `tr`, in the form that suits the count. That is the value `count`."""
    english = singular if count == 1 else plural
    chosen = _voice.catalogue.ngettext(singular, plural, count) if _voice.catalogue else english
    return _filled(chosen, english, values | {"count": count})


def marked(message: str) -> str:
    """Puts a constant into the catalogues. It goes through `tr` where it is shown."""
    return message


class Labels(Mapping[_Key, str]):
    """A table of marked messages, each translated as it is looked up."""

    def __init__(self, messages: Mapping[_Key, str]) -> None:
        self._messages = messages

    def __getitem__(self, key: _Key) -> str:
        return tr(self._messages[key])

    def __iter__(self) -> Iterator[_Key]:
        return iter(self._messages)

    def __len__(self) -> int:
        return len(self._messages)


def _filled(translation: str, english: str, values: Mapping[str, object]) -> str:
    if not values:
        return translation
    with suppress(LookupError, ValueError, AttributeError, TypeError):  # a host's catalogue may misname one
        return translation.format_map(values)
    return english.format_map(values)
