"""Reading Word documents, with tracked changes accepted and without their comments."""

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


def _is_hidden_or_struck(run: Element) -> bool:
    marks = (mark for name in ("vanish", "dstrike") for mark in run.iterfind(f"{{*}}rPr/{{*}}{name}"))
    return any(not {"0", "false", "off"} & set(mark.attrib.values()) for mark in marks)


def _mend_xml(xml: bytes) -> bytes:
    """Rewrite a document's XML so that Mammoth reads it as Word shows it.

    Mammoth would keep hidden text, drop a field's value, and move a row that starts late to the left.
    """
    root = ElementTree.fromstring(xml)
    for element in list(root.iter()):
        namespace, _, name = element.tag.rpartition("}")
        if name == "r" and _is_hidden_or_struck(element):
            element.clear()
        elif name == "fldSimple":
            element.tag = f"{namespace}}}smartTag"
        elif name == "tr":
            gap = element.find("{*}trPr/{*}gridBefore")
            if gap is not None:
                skipped_cells = min(63, int(gap.get(f"{namespace}}}val", 0)))
                element[:0] = [Element(f"{namespace}}}tc") for _ in range(skipped_cells)]
    return bytes(tostring(root))


def read_word(data: bytes, warn: Callable[[str], None]) -> Document:
    """Read a .docx file. `warn` gets the rest of a sentence that starts with the file's name."""
    # Pictures are not unpacked; only what they are said to show is kept.
    no_pictures = mammoth.images.img_element(lambda picture: {})
    mended = io.BytesIO()
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(mended, "w") as copy:
            refuse_zip_bomb(archive, "the file", MAX_UNPACKED_BYTES)
            for name in archive.namelist():
                if not name.endswith((".xml", ".rels")):
                    continue
                is_text = name.startswith(("word/document", "word/footnotes", "word/endnotes"))
                copy.writestr(name, _mend_xml(archive.read(name)) if is_text else archive.read(name))
        converted = mammoth.convert_to_html(mended, style_map=_STYLES, convert_image=no_pictures)
    except InputError:
        raise
    except Exception:  # The XML and zip layers each raise their own kinds.
        raise InputError("a damaged or password-protected Word file") from None
    if any(part in message.message for message in converted.messages for part in ("oMath", "altChunk")):
        warn("has formulas or embedded documents, which were not read")
    sections = read_fragment(converted.value)
    return Document(sections, title_of(converted.value, sections))
