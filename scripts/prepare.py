"""Make .venv and install what `scripts/run` or `scripts/test` needs. Quick when there is nothing to do."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import venv
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
TORCH = "torch==2.13.0"
TORCH_CPU_BUILDS = "https://download.pytorch.org/whl/cpu"
USES_LLM = """
import sys, bot
try:
    sys.exit(not bot.load_settings().uses_llm)
except bot.GraderError:
    pass  # The command itself reports a wrong setting.
"""


def pip_install(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([PYTHON, "-m", "pip", "install", "-q", *arguments], capture_output=True, text=True)


def install_torch() -> None:
    """On Linux the default build carries several GB of CUDA libraries that the local judge never uses."""
    if sys.platform == "linux":
        for source in ([], ["--index-url", TORCH_CPU_BUILDS, "--retries", "1"]):
            if pip_install(f"{TORCH}+cpu", *source).returncode == 0:
                return
        print("PyTorch's CPU build could not be fetched; trying the default one, of several GB…", file=sys.stderr)
    if (pip := pip_install(TORCH)).returncode:
        sys.exit(
            f"{pip.stderr}\nThe local judge needs {TORCH}, and pip could not install it for Python "
            f"{platform.python_version()} on {platform.system()} {platform.machine()}. Unless the message above names "
            "another cause, PyTorch has no build for this platform (Intel Macs and Alpine Linux have none).\n"
            "Put OPENAI_API_KEY or OPENAI_BASE_URL in .env to use the LLM judge, which needs no PyTorch. Or name "
            "another Python with PYTHON=/path/to/python after deleting .venv, or use a Linux machine with glibc."
        )


def install(name: str, requirement: str, first: Callable[[], None] | None = None) -> None:
    stamp = VENV / f"installed-{name}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing the {name} packages into .venv…", file=sys.stderr)
    if first:
        first()
    if (pip := pip_install("-e", requirement)).returncode:
        sys.exit(f"{pip.stderr}\npip could not install {requirement}; see its message above.")
    stamp.write_text(wanted)


def main(purpose: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("reply-grader needs Python 3.11 or later; name one with PYTHON=/path/to/python.")
    if not (PYTHON.exists() and (VENV / "bin" / "pip").exists()):
        shutil.rmtree(VENV, ignore_errors=True)
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    install("base", str(ROOT))
    if purpose == "test" or subprocess.run([PYTHON, "-c", USES_LLM]).returncode:
        install("local", f"{ROOT}[local]", first=install_torch)
    if purpose == "test":
        install("dev", f"{ROOT}[dev]")


if __name__ == "__main__":
    main(sys.argv[1])
