"""Time and peak memory of a child process."""

import compileall
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import bot
from bot.settings import VARIABLES


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run_grader(arguments: list[str], folder: Path, output: str = os.devnull, **variables: str) -> Cost:
    """Linux starts a child's peak at its parent's size, so keep the calling process small."""
    # As pip does for an installed package.
    compileall.compile_dir(Path(bot.__file__).parent, quiet=1)
    inherited = {name: value for name, value in os.environ.items() if name not in VARIABLES}
    started = time.perf_counter()
    with (folder / output).open("wb") as stdout:
        child = subprocess.Popen(
            [sys.executable, "-m", "bot", *arguments],
            cwd=folder,
            env=inherited | variables,
            stdout=stdout,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode == 0, f"grader {' '.join(arguments)} exited with {child.returncode}"
    return Cost(time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1024))
