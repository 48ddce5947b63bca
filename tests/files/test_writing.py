from pathlib import Path

from bot.files.writing import atomic_write


def test_a_private_file_is_private_even_after_a_crash_left_a_readable_one():
    Path(".secret.unfinished").touch(0o644)
    with atomic_write(Path("secret"), private=True) as stream:
        stream.write(b"token")
    assert Path("secret").stat().st_mode & 0o777 == 0o600
