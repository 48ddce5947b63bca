"""Files that ship with the package."""

from pathlib import Path


def bundled(name: str) -> Path:
    """A wheel carries them inside the package; a checkout keeps them at its top level."""
    package = Path(__file__).resolve().parent.parent
    inside = package / "_bundled"
    return (inside if inside.is_dir() else package.parent) / name
