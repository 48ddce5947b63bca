"""Reading the channels, people and threads of a Slack export, zipped or unpacked."""

import json
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from bot.core import Json
from bot.core.errors import InputError
from bot.files.encoding import Decoder
from bot.files.opening import DAMAGE_ERRORS, ExportFiles, export_files
from bot.files.workbooks import is_workbook

MAX_FILE_BYTES = 200_000_000
_TIMESTAMP = re.compile(r"[0-9]{1,10}\.[0-9]{1,6}")
_LISTINGS = ("channels.json", "groups.json")


def _is_timestamp(value: object) -> bool:
    return isinstance(value, str) and _TIMESTAMP.fullmatch(value) is not None


class SlackExport:
    """An export's public and private channels, without direct messages. `skipped` counts what could not be read."""

    def __init__(self, files: ExportFiles, name: str, skipped: Counter[str]) -> None:
        paths = {PurePosixPath(file): opener for file, opener in files.items() if file.endswith(".json")}
        self._files = {path: opener for path, opener in paths.items() if not path.name.startswith(".")}
        listings = [path for path in self._files if path.name in _LISTINGS]
        if not listings:
            raise InputError(f"{name} is not a Slack export: it has no channels.json.")
        top = min(listings, key=lambda path: len(path.parts)).parent
        # An Enterprise Grid export keeps each workspace's own channels and people under teams/NAME.
        if top.parent.name == "teams":
            top = top.parent.parent
        workspaces = sorted({path.parent for path in listings if path.parent.parent == top / "teams"})
        self.is_grid = bool(workspaces) or top / "org_users.json" in self._files
        self.skipped = skipped
        self.users: dict[str, Json] = {}
        self.channels: dict[str, str] = {}
        self.private: set[str] = set()
        self._folders: dict[str, set[PurePosixPath]] = defaultdict(set)
        try:
            for folder in [top, *workspaces]:
                self.users |= {user["id"]: user for user in self._listing(folder, "org_users.json", "users.json")}
                private = self._listing(folder, "groups.json")
                self.private |= {channel["id"] for channel in private}
                for channel in [*self._listing(folder, "channels.json"), *private]:
                    self.channels[channel["id"]] = str(channel.get("name"))
                    self._folders[channel["id"]] |= {folder / str(channel.get("name")), folder / channel["id"]}
        except InputError as error:
            raise InputError(f"{name}: {error}") from None

    def _load(self, path: PurePosixPath) -> list[Any]:
        try:
            with self._files[path]() as stream:
                data = stream.read(MAX_FILE_BYTES + 1)
            items = json.loads(Decoder().decode(data, path.name)) if len(data) <= MAX_FILE_BYTES else None
        except (ValueError, InputError, *DAMAGE_ERRORS):
            items = None
        if not isinstance(items, list):
            raise InputError(f"{path.name} is not a JSON list of at most {MAX_FILE_BYTES // 10**6} MB.")
        return items

    def _listing(self, folder: PurePosixPath, *names: str) -> list[Json]:
        """Return the objects that have an id, from whichever of the named files the folder holds."""
        paths = [folder / name for name in names if folder / name in self._files]
        items = [item for path in paths for item in self._load(path)]
        return [item for item in items if isinstance(item, dict) and isinstance(item.get("id"), str)]

    def threads(self, channel: str, since: float = 0, *, skipped: Counter[str]) -> Iterator[tuple[str, list[Json]]]:
        """Return the timestamp and the messages of each thread in a channel, however old, since all are at hand."""
        # Each message sits in its own day's file, so no thread is complete until the whole channel is read.
        by_root = defaultdict(list)
        for path in sorted(path for path in self._files if path.parent in self._folders[channel]):
            try:
                messages = self._load(path)
            except InputError:
                skipped["unreadable day files"] += 1
                continue
            for message in messages:
                root = (message.get("thread_ts") or message.get("ts")) if isinstance(message, dict) else None
                if _is_timestamp(root) and _is_timestamp(message.get("ts")):
                    by_root[str(root)].append(message)
                else:
                    skipped["malformed messages"] += 1
        return iter(sorted(by_root.items()))


def is_slack_export(path: Path) -> bool:
    """Tell whether a folder or zip file is a Slack export. A damaged zip file counts as one, and is refused later."""
    try:
        if path.is_file() and is_workbook(path):
            return False
        with export_files(path) as files:
            names = {PurePosixPath(file).name for file in files}
    except (OSError, zipfile.BadZipFile, NotImplementedError):
        return path.suffix.lower() == ".zip"
    if "channels.json" in names:
        return True
    # A help desk has groups too, but no files that are named by their day.
    return "groups.json" in names and any(re.match(r"\d{4}-\d\d-\d\d\.", name) for name in names)


@contextmanager
def open_export(path: Path, skipped: Counter[str]) -> Iterator[SlackExport]:
    """Open an export's folder or zip file, without unpacking anything to disk."""
    with ExitStack() as stack:
        try:
            files = stack.enter_context(export_files(path))
        except (zipfile.BadZipFile, NotImplementedError):
            raise InputError(f"{path} is neither a whole zip file nor a folder; give Slack's export.") from None
        yield SlackExport(files, str(path), skipped)
