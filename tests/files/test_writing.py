import os
from pathlib import Path

from bot.files.writing import atomic_write


def test_a_private_file_is_private_even_after_a_crash_left_a_readable_one():
    Path(".secret.unfinished").touch(0o644)
    with atomic_write(Path("secret"), private=True) as stream:
        stream.write(b"token")
    assert Path("secret").stat().st_mode & 0o777 == 0o600


def test_the_content_and_then_the_name_are_put_on_disk(monkeypatch):
    path, synced = Path("job"), []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor), path.exists())))
    with atomic_write(path) as stream:
        stream.write(b"job")
    assert [(stat.st_ino, is_named) for stat, is_named in synced] == [
        (path.stat().st_ino, False),
        (Path().stat().st_ino, True),
    ]
    assert synced[0][0].st_size == 3
