"""Text out of bytes, however an editor or spreadsheet saved them."""

import codecs
import io
import re
from pathlib import Path
from typing import BinaryIO

from bot.core.errors import InputError

_SAMPLE_BYTES = 1 << 16
_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_HIGH_RUN = re.compile(rb"[\x80-\xff]+")


def _decodes(sample: bytes, encoding: str) -> bool:
    try:
        # Incremental, because the sample may end inside a character.
        codecs.getincrementaldecoder(encoding)().decode(sample, final=len(sample) < _SAMPLE_BYTES)
    except UnicodeError:
        return False
    return True


def _legacy_encoding(sample: bytes, name: str) -> str:
    # Statistics misjudge short files, so the two commonest kinds are told by their shape first.
    runs = _HIGH_RUN.findall(sample)
    if sum(map(len, runs)) < 1.6 * len(runs) and _decodes(sample, "cp1252"):
        return "cp1252"
    if _decodes(sample, "gb18030"):
        text = sample.decode("gb18030", "ignore")
        wide = [character for character in text if not character.isascii()]
        if sum(bool(character.encode("gb2312", "ignore")) for character in wide) >= 0.9 * len(wide):
            return "gb18030"

    from charset_normalizer import from_bytes

    known = ["gb18030", "big5", "cp932", "cp949", "cp1252", "cp1250", "cp1251", "cp1253", "cp1255", "cp1256"]
    if best := from_bytes(sample[: sample.rfind(b"\n") + 1] or sample, cp_isolation=known).best():
        return best.encoding
    raise InputError(f"{name} is not text in a known encoding; save it as UTF-8.")


def detect_encoding(stream: BinaryIO, name: str) -> str:
    """Leaves the stream at its start."""
    try:
        sample = stream.read(_SAMPLE_BYTES)
        for mark, encoding in _MARKS:
            if sample.startswith(mark):
                return encoding
        if sample.count(0) > 1 + len(sample) / 50:
            encoding = "utf-16-le" if sample[1::2].count(0) > sample[::2].count(0) else "utf-16-be"
            if not _decodes(sample, encoding) or "\0" in sample.decode(encoding, "ignore"):
                raise InputError(f"{name} is not a text file.")
            return encoding
        # The first character that tells encodings apart can come late in a large file.
        while sample and sample.isascii():
            sample = stream.read(_SAMPLE_BYTES)
        if high := _HIGH_RUN.search(sample):
            sample = sample[high.start() :] + stream.read(_SAMPLE_BYTES)
        return "utf-8" if _decodes(sample, "utf-8") else _legacy_encoding(sample, name)
    finally:
        stream.seek(0)


def decode(data: bytes, name: str) -> str:
    """The text, with Unix line ends."""
    encoding = detect_encoding(io.BytesIO(data), name)
    try:
        return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    except UnicodeError:
        raise InputError(f"{name} mixes text encodings; save it as UTF-8.") from None


def read_text(path: Path, max_bytes: int) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes:,} bytes.")
    return decode(data, str(path))
