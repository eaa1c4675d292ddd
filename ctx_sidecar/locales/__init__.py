"""Finding the gettext catalogues for a locale: the host's own, then those in this folder."""

import re
import struct
import zlib
from gettext import GNUTranslations
from io import BytesIO
from pathlib import Path

from ctx_sidecar.core.text.language import Voice

FOLDER = Path(__file__).parent
DOMAIN = "ctx_sidecar"

_TRADITIONAL_CHINESE = {"hant", "tw", "hk", "mo"}


def voice_for(locale: str, hosts_folder: str | None) -> tuple[Voice, list[str]]:
    """With a sentence for each catalogue that cannot be read."""
    roots = [Path(hosts_folder), FOLDER] if hosts_folder else [FOLDER]
    paths = [root / name / "LC_MESSAGES" / f"{DOMAIN}.mo" for root in roots for name in _folder_names(locale)]
    catalogues, checksum = [], 0
    faults = [f"The `catalogues` folder {root} does not exist" for root in roots if not root.is_dir()]
    for path in filter(Path.is_file, paths):
        try:
            content = path.read_bytes()
            catalogues.append(GNUTranslations(BytesIO(content)))
            checksum = zlib.crc32(content, checksum)
        except (OSError, ValueError, LookupError, struct.error) as error:
            faults.append(f"{path} cannot be read as a gettext catalogue: {error}")
    for fallback in catalogues[1:]:
        catalogues[0].add_fallback(fallback)
    return Voice(catalogues[0], f"{checksum:08x}") if catalogues else Voice(), faults


def _folder_names(locale: str) -> list[str]:
    """The most exact first: "pt-br" and "pt_BR.UTF-8" both give pt_BR and pt."""
    language, *subtags = re.findall("[a-z0-9]+", locale.partition(".")[0].lower()) or ["en"]
    names = [f"{language}_{tag.title() if len(tag) == 4 else tag.upper()}" for tag in subtags]
    if language == "zh" and ("hans" in subtags or _TRADITIONAL_CHINESE.isdisjoint(subtags)):
        names.append("zh_CN")
    return list(dict.fromkeys([*names, language]))
