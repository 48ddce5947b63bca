"""Small PDF and Word files, written out in full."""

import io
import zipfile

from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject


def words(x, y, text, size=10):
    """`y` counts from the top of a page of 600 by 800."""
    return f"BT /F {size} Tf {x} {800 - y} Td ({text}) Tj ET\n"


def table(top, rows, ruled=True):
    """Columns of 120. A cell that is None is merged with the one above it."""
    drawn = ""
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            if cell is not None:
                height = 20 * (
                    1 + next((n for n, below in enumerate(rows[y + 1 :]) if below[x] is not None), len(rows) - y - 1)
                )
                drawn += f"{50 + 120 * x} {800 - top - 20 * y - height} 120 {height} re S\n" if ruled else ""
                drawn += words(54 + 120 * x, top + 14 + 20 * y, cell)
    return drawn


def pdf(*pages):
    writer, data = PdfWriter(), io.BytesIO()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for drawn in pages:
        page, content = writer.add_blank_page(600, 800), ContentStream(None, writer)
        page[NameObject("/Resources")][NameObject("/Font")] = DictionaryObject({NameObject("/F"): font})
        content.set_data(drawn.encode())
        page.replace_contents(content)
    writer.write(data)
    return data.getvalue()


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(runs, style=None):
    return f"<w:p><w:pPr><w:pStyle w:val='{style}'/></w:pPr>{runs}</w:p>" if style else f"<w:p>{runs}</w:p>"


def word_table(rows):
    cells = ("".join(f"<w:tc>{paragraph(run(cell))}</w:tc>" for cell in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


def docx(*blocks):
    data, space = io.BytesIO(), "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(
            "word/document.xml", f'<w:document xmlns:w="{space}"><w:body>{"".join(blocks)}</w:body></w:document>'
        )
    return data.getvalue()
