"""Make .venv and install what `scripts/run` or `scripts/test` needs. Quick when there is nothing to do."""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
# Pinned, so that a CPU build of this release is taken wherever pip can see one.
TORCH = "torch==2.13.0"
USES_LLM = """
import sys, bot
try:
    sys.exit(not bot.load_settings().uses_llm)
except bot.GraderError:
    pass  # The command itself reports a wrong setting.
"""


def install(name: str, *requirement_sets: list[str]) -> None:
    stamp = VENV / f"installed-{name}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing the {name} packages into .venv…", file=sys.stderr)
    for requirements in requirement_sets:
        pip = subprocess.run([PYTHON, "-m", "pip", "install", "-q", *requirements], capture_output=True, text=True)
        if pip.returncode:
            sys.exit(f"{pip.stderr}\npip could not install {requirements[-1]}; see its message above.")
    stamp.write_text(wanted)


def main(purpose: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("reply-grader needs Python 3.11 or later; name one with PYTHON=/path/to/python.")
    if not (PYTHON.exists() and (VENV / "bin" / "pip").exists()):
        shutil.rmtree(VENV, ignore_errors=True)
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    install("base", ["-e", str(ROOT)])
    if purpose == "test" or subprocess.run([PYTHON, "-c", USES_LLM]).returncode:
        install("local", [TORCH], ["-e", f"{ROOT}[local]"])
    if purpose == "test":
        install("dev", ["-e", f"{ROOT}[dev]"])


if __name__ == "__main__":
    main(sys.argv[1])
