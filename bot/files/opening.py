"""Opening input files, folders, zip archives and downloads, within the limits on their size."""

import io
import shutil
import sys
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, BinaryIO

from bot.core.errors import InputError

_MAX_UNPACKED_EXPORT_BYTES = 20_000_000_000
_MAX_COMPRESSION_RATIO = 200
_ANY_RATIO_BELOW_BYTES = 20_000_000
_UTF8_FLAG = 0x800
# What reading a file of an export may raise. RuntimeError is for a password or an unknown compression.
DAMAGE_ERRORS = (OSError, RuntimeError, zipfile.BadZipFile, zlib.error)

ExportFiles = dict[str, Callable[[], IO[bytes]]]


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """Return a file's content. Raises InputError if it cannot be read or is over the limit."""
    try:
        with path.open("rb") as stream:
            data = stream.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes:,} bytes.")
    return data


def read_download(chunks: Iterable[bytes], max_bytes: int, deadline: float) -> bytes:
    """Join a download's chunks. Raises InputError over the limit, and TimeoutError after the monotonic `deadline`."""
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > max_bytes:
            raise InputError(f"over the limit of {max_bytes:,} bytes")
        if time.monotonic() > deadline:
            raise TimeoutError
    return bytes(data)


@contextmanager
def seekable(file: str) -> Iterator[BinaryIO]:
    """Open a file, or standard input for `-`, so that it can be read more than once."""
    with ExitStack() as stack:
        try:
            stream = sys.stdin.buffer if file == "-" else stack.enter_context(Path(file).open("rb"))
        except OSError as error:
            raise InputError(f"Cannot read {file}: {error.strerror}.") from None
        if file == "-" or not stream.seekable():
            # A pipe can be read only once, so it is copied to an unnamed file.
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, copy)
            stream = copy
        yield stream


def refuse_zip_bomb(archive: zipfile.ZipFile, name: str, max_bytes: int) -> None:
    """Raise InputError if an archive would unpack to too many bytes, or to too many times its own size."""
    # zipfile never reads past a member's declared size, so the declared sizes can be trusted.
    unpacked = sum(member.file_size for member in archive.infolist())
    packed = sum(member.compress_size for member in archive.infolist())
    if unpacked > max_bytes or unpacked > max(_ANY_RATIO_BELOW_BYTES, _MAX_COMPRESSION_RATIO * packed):
        raise InputError(
            f"{name} unpacks to {unpacked // 10**6:,} MB, over the limit of {max_bytes // 10**6:,} MB "
            f"or {_MAX_COMPRESSION_RATIO} times its size; split it."
        )


def _member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename.replace("\\", "/")
    if not member.flag_bits & _UTF8_FLAG:
        # Slack writes names in UTF-8 without saying so.
        with suppress(UnicodeError):
            return name.encode("cp437").decode()
    return name


@contextmanager
def export_files(path: Path) -> Iterator[ExportFiles]:
    """Give a way to open each file of a folder or zip file, by its name there, without unpacking anything to disk."""
    if path.is_dir():
        yield {file.relative_to(path).as_posix(): partial(io.FileIO, file) for file in sorted(path.rglob("*"))}
        return
    with zipfile.ZipFile(path) as archive:
        refuse_zip_bomb(archive, str(path), _MAX_UNPACKED_EXPORT_BYTES)
        members = sorted(archive.infolist(), key=_member_name)
        yield {_member_name(member): partial(archive.open, member) for member in members}
