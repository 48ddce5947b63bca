"""Decoding a file's bytes as text, in whichever encoding an editor or spreadsheet saved them."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bot.core.errors import InputError
from bot.files.opening import read_bytes

SAMPLE_BYTES = 8_000_000
_CLEAR_LEAD = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Decoder:
    """Decodes files in the `encoding` that the user named, or else in one that it detects.

    `warn` is told whatever a reader had to assume. `remedy` is the advice to give when the encoding seems wrong.
    """

    encoding: str | None = None
    warn: Callable[[str], None] = log.warning
    remedy: str = "save it as UTF-8"

    def encoding_of(self, data: bytes, name: str) -> str:
        import chardet

        if self.encoding:
            return self.encoding
        detected = chardet.detect(
            data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=SAMPLE_BYTES, compat_names=False
        )["encoding"]
        if detected is None or detected == "ascii":
            return "utf-8"
        if not detected.startswith("utf"):
            self.warn(f"{name} is not Unicode, and was read as {detected}. If letters look wrong, {self.remedy}.")
        return detected

    def decode(self, data: bytes, name: str) -> str:
        """Return the text, with Unix line ends. Raises InputError if the data is not text."""
        encoding = self.encoding_of(data, name)
        try:
            text = data.decode(encoding)
        except UnicodeError:
            raise InputError(f"{name} is not text, or not all in {encoding}; {self.remedy}.") from None
        if text.count("\0") > 1 + len(text) / 50:
            raise InputError(f"{name} is not text.")
        return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")


def is_doubtful(data: bytes) -> bool:
    """Whether an encoding that gives another text is nearly as likely as the one that would be detected."""
    import chardet

    best, *others = chardet.detect_all(
        data,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) + 1,
        compat_names=False,
    )
    close = [best, *(other for other in others if other["confidence"] * _CLEAR_LEAD >= best["confidence"])]
    return len({data.decode(guess["encoding"] or "utf-8", "replace") for guess in close}) > 1


def read_text(path: Path, max_bytes: int) -> str:
    return Decoder().decode(read_bytes(path, max_bytes), str(path))
