"""Reading Excel and OpenDocument workbooks as rows of text."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import BinaryIO

from bot.core.errors import InputError
from bot.files.delimited import NumberedRow
from bot.files.opening import refuse_zip_bomb

MAX_UNPACKED_WORKBOOK_BYTES = 500_000_000
_LEAST_MEMORY = 400_000_000
_MEMORY_PER_BYTE = 50
_LEAST_SECONDS = 30
_BYTES_PER_SECOND = 50_000


def is_workbook(path: Path) -> bool:
    """Tell whether a zip file is an Office or OpenDocument file, rather than an archive of other files."""
    with zipfile.ZipFile(path) as archive:
        return bool({"[Content_Types].xml", "mimetype"} & set(archive.namelist()))


def read_sheets(stream: BinaryIO, name: str) -> dict[str, list[NumberedRow] | None]:
    """Return each sheet's filled rows by the sheet's name, with None for a hidden sheet.

    A formula reads as its last value, and an error such as #N/A as empty. calamine sets memory aside for every cell up
    to the furthest, and aborts if there is none, so it runs in a process of its own, with limits that suit the file.
    """
    stream.seek(0)
    data = stream.read()
    memory = _LEAST_MEMORY + _MEMORY_PER_BYTE * len(data)
    seconds = _LEAST_SECONDS + len(data) // _BYTES_PER_SECOND
    command = [sys.executable, "-P", str(Path(__file__).with_name("workbook_process.py")), str(memory)]
    try:
        if zipfile.is_zipfile(stream):
            with zipfile.ZipFile(stream) as archive:
                refuse_zip_bomb(archive, name, MAX_UNPACKED_WORKBOOK_BYTES)
        sheets = json.loads(
            subprocess.run(command, input=data, capture_output=True, timeout=seconds, check=True).stdout
        )
    except (zipfile.BadZipFile, OSError) as error:
        sheets = str(error)
    except subprocess.SubprocessError:
        raise InputError(
            f"{name} is damaged, or takes over {memory // 10**6:,} MB or {seconds:,} seconds to read, as a stray cell "
            "far from the table can cause; copy the table to a new workbook, or save it as .csv."
        ) from None
    if isinstance(sheets, str):
        raise InputError(
            f"{name} is damaged, has a password, or is no workbook ({sheets}); save it again as .xlsx or .csv."
        )
    return {sheet: rows and [(number, cells) for number, cells in rows] for sheet, rows in sheets.items()}
