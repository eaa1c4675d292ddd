"""What sets apart opencode and the forks that share its database and its plugins."""

from pathlib import Path
from typing import NamedTuple


class Brand(NamedTuple):
    name: str  # on the wire, and of its folders and its database
    title: str

    def names(self, database: Path) -> bool:
        """Builds from another channel than the releases use `<name>-<channel>.db`."""
        return database.name.startswith(self.name) and database.suffix == ".db"


OPENCODE, KILO = Brand("opencode", "opencode"), Brand("kilo", "Kilo")
BRANDS = (OPENCODE, KILO)
