"""Making a screenshot small enough to be cheap for a model, with its text still legible."""

import io
import math
import threading

from bot.core.errors import InputError

MAX_PIXELS = 25_000_000
MAX_SIDE = 30_000
# A limit on the area, and not on the longer side, keeps a tall page wide enough to read.
SHOWN_PIXELS = 1920 * 1080
# An unpacked picture takes hundreds of megabytes, so workers take turns.
_unpacking = threading.Lock()


def shrunk(data: bytes) -> tuple[bytes, str]:
    """Return a picture, upright, shrunk and without metadata, and its media type. Raises InputError if it cannot."""
    from PIL import Image, ImageOps

    result = io.BytesIO()
    try:
        with _unpacking, Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "WEBP"]) as original:
            width, height = original.size
            if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
                raise Image.DecompressionBombError
            scale = min(1, math.sqrt(SHOWN_PIXELS / (width * height)))
            size = (math.ceil(width * scale), math.ceil(height * scale))
            picture = original.convert("RGBA" if original.has_transparency_data else "RGB")
            picture = ImageOps.exif_transpose(picture.resize(size, Image.Resampling.LANCZOS))
            picture.info.clear()
            kind = "jpeg" if original.format in ("JPEG", "MPO") else "png"
            picture.save(result, kind, quality=90)
    except Image.DecompressionBombError:
        raise InputError(f"the limit is {MAX_PIXELS // 10**6} megapixels, and {MAX_SIDE:,} pixels a side") from None
    except Exception:  # Each of Pillow's decoders raises its own kinds.
        raise InputError("the content is not a picture") from None
    return result.getvalue(), f"image/{kind}"
