"""Text out of bytes, however an editor or spreadsheet saved them."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bot.core.errors import InputError
from bot.files.opening import read_bytes

SAMPLE_BYTES = 8_000_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Decoder:
    """How files are read: in the `encoding` that the user named, if any. `warn` gets whatever had to be assumed."""

    encoding: str | None = None
    warn: Callable[[str], None] = log.warning
    remedy: str = "save it as UTF-8"

    def encoding_of(self, data: bytes, name: str) -> str:
        import chardet

        if self.encoding:
            return self.encoding
        found = chardet.detect(
            data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=SAMPLE_BYTES, compat_names=False
        )["encoding"]
        if found is None or found == "ascii":
            return "utf-8"
        if not found.startswith("utf"):
            self.warn(f"{name} is not Unicode, and was read as {found}. If letters look wrong, {self.remedy}.")
        return found

    def decode(self, data: bytes, name: str) -> str:
        """The text, with Unix line ends."""
        encoding = self.encoding_of(data, name)
        try:
            text = data.decode(encoding)
        except UnicodeError:
            raise InputError(f"{name} is not text, or not all in {encoding}; {self.remedy}.") from None
        if text.count("\0") > 1 + len(text) / 50:
            raise InputError(f"{name} is not text.")
        return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")


def read_text(path: Path, max_bytes: int) -> str:
    return Decoder().decode(read_bytes(path, max_bytes), str(path))
