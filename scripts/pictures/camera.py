"""Blocks to PNG, through a lookalike of Slack's client."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image, ImageChops

_USERS = [{"id": "ULEAD", "name": "lead"}, {"id": "UAGENT", "name": "agent"}]
_QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


def photograph(message: dict[str, Any], target: Path, width: int = 430) -> None:
    """The default width is a phone's."""
    # A card names its model server unless that is OpenAI. Here it is a stand-in, whose port changes with every run.
    content = re.sub(r" at 127\.0\.0\.1:\d+", "", json.dumps({"blocks": message["blocks"], "users": _USERS}))
    page = subprocess.run(
        ["node", str(Path(__file__).with_name("render.mjs")), str(width)],
        input=content.encode(),
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "page.html").write_bytes(page)
        browser = [shutil.which("chromium") or "chromium", "--headless", "--disable-sync", *_QUIET.split()]
        browser += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder}/profile"]
        browser += ["--no-sandbox"] if os.geteuid() == 0 else []
        browser += ["--force-device-scale-factor=1.5", f"--window-size={max(width, 500)},2400"]
        subprocess.run([*browser, f"--screenshot={folder}/page.png", f"file://{folder}/page.html"], capture_output=True)
        picture = Image.open(f"{folder}/page.png").convert("RGB")
    bottom = ImageChops.difference(picture, Image.new("RGB", picture.size, "white")).getbbox()[3]
    target.parent.mkdir(parents=True, exist_ok=True)
    picture.crop((0, 0, int(width * 1.5), bottom + 18)).quantize(128).save(target, optimize=True)
