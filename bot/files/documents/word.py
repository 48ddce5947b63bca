"""Word documents, as they stand with tracked changes accepted and without their comments."""

import io
import zipfile
from collections.abc import Callable
from xml.etree.ElementTree import Element, tostring

import mammoth
from defusedxml import ElementTree

from bot.core.errors import InputError
from bot.files.documents.html import read_fragment, title_of
from bot.files.documents.outline import Document
from bot.files.opening import refuse_zip_bomb

MAX_UNPACKED_BYTES = 100_000_000
_STYLES = "p[style-name='Title'] => h1:fresh"


def _is_unseen(run: Element) -> bool:
    marks = (mark for name in ("vanish", "dstrike") for mark in run.iterfind(f"{{*}}rPr/{{*}}{name}"))
    return any(not {"0", "false", "off"} & set(mark.attrib.values()) for mark in marks)


def _as_shown(xml: bytes) -> bytes:
    """Mammoth keeps hidden text, drops a field's value, and moves a row that starts late to the left."""
    root = ElementTree.fromstring(xml)
    for element in list(root.iter()):
        space, _, name = element.tag.rpartition("}")
        if name == "r" and _is_unseen(element):
            element.clear()
        elif name == "fldSimple":
            element.tag = f"{space}}}smartTag"
        elif name == "tr" and (late := element.find("{*}trPr/{*}gridBefore")) is not None:
            element[:0] = [Element(f"{space}}}tc") for _ in range(min(63, int(late.get(f"{space}}}val", 0))))]
    return bytes(tostring(root))


def read_word(data: bytes, warn: Callable[[str], None]) -> Document:
    """`warn` gets the rest of a sentence about the file."""
    # Pictures are not unpacked; only what they are said to show is kept.
    no_pictures = mammoth.images.img_element(lambda picture: {})
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(mended := io.BytesIO(), "w") as copy:
            refuse_zip_bomb(archive, "the file", MAX_UNPACKED_BYTES)
            for name in filter(lambda name: name.endswith((".xml", ".rels")), archive.namelist()):
                is_text = name.startswith(("word/document", "word/footnotes", "word/endnotes"))
                copy.writestr(name, _as_shown(archive.read(name)) if is_text else archive.read(name))
        converted = mammoth.convert_to_html(mended, style_map=_STYLES, convert_image=no_pictures)
    except InputError:
        raise
    except Exception:  # The XML and zip layers each raise their own kinds.
        raise InputError("a damaged or password-protected Word file") from None
    if any(part in message.message for message in converted.messages for part in ("oMath", "altChunk")):
        warn("has formulas or embedded documents, which were not read")
    sections = read_fragment(converted.value)
    return Document(sections, title_of(converted.value, sections))
