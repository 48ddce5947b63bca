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

_USERS = [{"id": f"U{name.upper()}", "name": name} for name in ("lead", "agent", "colleague", "customer", "outsider")]
_QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


def photograph(message: dict[str, Any], target: Path, width: int = 430) -> None:
    """The default width is a phone's."""
    # A card names its model server unless that is OpenAI. Here it is a stand-in, whose port changes with every run.
    blocks = re.sub(r" at 127\.0\.0\.1:\d+", "", json.dumps(message["blocks"]))
    channels = [{"id": channel, "name": channel[1:].lower()} for channel in set(re.findall(r"<#(\w+)>", blocks))]
    content = json.dumps({"blocks": json.loads(blocks), "users": _USERS, "channels": channels})
    page = subprocess.run(
        ["node", str(Path(__file__).with_name("render.mjs")), str(width)],
        input=content.encode(),
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    photograph_page(page, target, width)


def photograph_page(page: bytes, target: Path, width: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "page.html").write_bytes(page)
        browser = [shutil.which("chromium") or "chromium", "--headless", "--disable-sync", *_QUIET.split()]
        browser += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder}/profile"]
        browser += ["--no-sandbox"] if os.geteuid() == 0 else []
        browser += ["--force-device-scale-factor=1.5", f"--window-size={max(width, 500)},3600"]
        subprocess.run([*browser, f"--screenshot={folder}/page.png", f"file://{folder}/page.html"], capture_output=True)
        picture = Image.open(f"{folder}/page.png").convert("RGB")
    bottom = ImageChops.difference(picture, Image.new("RGB", picture.size, "white")).getbbox()[3]
    target.parent.mkdir(parents=True, exist_ok=True)
    picture.crop((0, 0, int(width * 1.5), bottom + 18)).quantize(128).save(target, optimize=True)
