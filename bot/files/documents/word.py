"""Word documents, as they stand with tracked changes accepted and without their comments."""

import io
import zipfile

import mammoth

from bot.core.errors import InputError
from bot.files.documents.html import read_fragment
from bot.files.documents.outline import Document
from bot.files.workbooks import refuse_bombs

MAX_UNPACKED_BYTES = 100_000_000
_STYLES = "p[style-name='Title'] => h1:fresh"


def read_word(data: bytes) -> Document:
    # Pictures are not unpacked; only what they are said to show is kept.
    no_pictures = mammoth.images.img_element(lambda picture: {})
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            refuse_bombs(archive, "the file", MAX_UNPACKED_BYTES)
        html = mammoth.convert_to_html(io.BytesIO(data), style_map=_STYLES, convert_image=no_pictures).value
    except InputError:
        raise
    except Exception:  # The XML and zip layers each raise their own kinds.
        raise InputError("a damaged or password-protected Word file") from None
    sections = read_fragment(html)
    return Document(sections, next((section.headings[0] for section in sections[:1] if section.headings), ""))
