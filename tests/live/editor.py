"""An editor with our client in it, as the shared scenarios drive it."""

from abc import ABC, abstractmethod
from typing import ClassVar

from tests.live.terminal import Terminal, line_with


class Editor(Terminal, ABC):
    """What differs between the editors. The constructor takes `windows`, `program` and `notify`."""

    # In the panel: "kind", "filter", "request", "earlier", "later", "details" and "file".
    KEYS: ClassVar[dict[str, str]]

    @abstractmethod
    def command(self, name):
        """Run "panel", "session", "overview", "status", "restart" or "log"."""

    @abstractmethod
    def choose(self, label):
        """Take the choice that starts with `label`, in the picker that has just been asked for."""

    @abstractmethod
    def search(self, text): ...

    @abstractmethod
    def change_folder(self, folder):
        """Move to a folder that lies directly in the home folder."""

    @abstractmethod
    def set_warning_percent(self, percent): ...

    @abstractmethod
    def list_messages(self): ...

    @abstractmethod
    def quit(self): ...

    @abstractmethod
    def save_and_quit(self):
        """Store the editor's own session in the home folder, and wait until it has ended."""

    @abstractmethod
    def restore(self): ...

    @abstractmethod
    def use_mouse(self): ...

    def panel_key(self, name):
        self.press(self.KEYS[name])

    def go_to(self, label):
        self.shows(label)
        self.search(label)
        self.has_cursor_on(label)

    def open_row(self, label):
        self.go_to(label)
        self.press("Enter")

    def style_of(self, text) -> str:
        """The escape sequences that precede `text` on its line."""
        line = line_with(self.screen(colours=True), text)
        return line[line.rfind(" ", 0, line.index(text)) + 1 : line.index(text)]
