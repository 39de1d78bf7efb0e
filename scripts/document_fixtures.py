"""Makes the files in tests/documents/files, with LibreOffice, Chromium and python-docx.

Run `python -m scripts.document_fixtures`. The text is in texts.toml, beside the files.
"""

import base64
import json
import shutil
import subprocess
import tempfile
import tomllib
from html import escape
from pathlib import Path
from typing import Any

import docx
from playwright.sync_api import Page, sync_playwright

FOLDER = Path(__file__).parent.parent / "tests" / "documents" / "files"
Text = dict[str, Any]

_PREFIXES = {
    "office": "office",
    "style": "style",
    "text": "text",
    "table": "table",
    "fo": "xsl-fo-compatible",
}
_STYLES = """
<office:styles>
 <style:default-style style:family="paragraph">
  <style:text-properties fo:font-family="Liberation Serif" fo:font-size="11pt"
   fo:language="en" fo:country="US"
   style:font-family-asian="WenQuanYi Micro Hei" style:font-size-asian="11pt"/>
 </style:default-style>
 <style:style style:name="Body" style:family="paragraph">
  <style:paragraph-properties fo:margin-bottom="0.25cm" fo:text-align="justify"/>
 </style:style>
 <style:style style:name="Heading_20_1" style:display-name="Heading 1" style:family="paragraph"
  style:default-outline-level="1">
  <style:paragraph-properties fo:margin-bottom="0.3cm" fo:break-before="page"/>
  <style:text-properties fo:font-size="18pt" style:font-size-asian="18pt" fo:font-weight="bold"/>
 </style:style>
 <style:style style:name="Heading_20_2" style:display-name="Heading 2" style:family="paragraph"
  style:default-outline-level="2">
  <style:paragraph-properties fo:margin-top="0.3cm" fo:margin-bottom="0.2cm" fo:keep-with-next="always"/>
  <style:text-properties fo:font-size="14pt" style:font-size-asian="14pt" fo:font-weight="bold"/>
 </style:style>
</office:styles>
<office:automatic-styles>
 <style:style style:name="Columns" style:family="section">
  <style:section-properties>
   <style:columns fo:column-count="2" fo:column-gap="0.8cm"/>
  </style:section-properties>
 </style:style>
 <style:page-layout style:name="A5">
  <style:page-layout-properties fo:page-width="14.8cm" fo:page-height="21cm" fo:margin="1.5cm"/>
  <style:header-style><style:header-footer-properties fo:margin-bottom="0.5cm"/></style:header-style>
  <style:footer-style><style:header-footer-properties fo:margin-top="0.5cm"/></style:footer-style>
 </style:page-layout>
</office:automatic-styles>"""
_CSS = """
body { font: 11pt "Liberation Serif", "WenQuanYi Micro Hei"; }
h1 { font-size: 18pt; break-before: page; } h2 { font-size: 14pt; }
.columns { columns: 2; column-gap: 0.8cm; text-align: justify; }
table { width: 100%; } th { text-align: left; }
"""


def open_document(text: Text) -> str:
    def row(cells: list[str]) -> str:
        inside = "".join(
            f"<table:table-cell><text:p>{escape(cell)}</text:p></table:table-cell>" for cell in cells
        )
        return f"<table:table-row>{inside}</table:table-row>"

    body = ""
    for number, section in enumerate(text["sections"]):
        level = section["level"]
        body += f'<text:h text:style-name="Heading_20_{level}" text:outline-level="{level}">'
        body += f"{escape(section['heading'])}</text:h>"
        paragraphs = "".join(
            f'<text:p text:style-name="Body">{escape(each)}</text:p>'
            for each in section.get("paragraphs", ())
        )
        if section.get("columns"):
            paragraphs = (
                f'<text:section text:style-name="Columns" text:name="s{number}">{paragraphs}</text:section>'
            )
        body += paragraphs
        if table := section.get("table"):
            body += f'<table:table><table:table-column table:number-columns-repeated="{len(table[0])}"/>'
            body += f"<table:table-header-rows>{row(table[0])}</table:table-header-rows>"
            body += f"{''.join(map(row, table[1:]))}</table:table>"
    namespaces = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for prefix, name in _PREFIXES.items()
    )
    footer = text["footer"].format('<text:page-number text:select-page="current">1</text:page-number>')
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<office:document {namespaces} office:version="1.3" office:mimetype="application/vnd.oasis.opendocument.text">
{_STYLES}
<office:master-styles><style:master-page style:name="Standard" style:page-layout-name="A5">
 <style:header><text:p>{text["header"]}</text:p></style:header>
 <style:footer><text:p>{footer}</text:p></style:footer>
</style:master-page></office:master-styles>
<office:body><office:text>{body}</office:text></office:body></office:document>"""


def web_page(text: Text) -> str:
    lines = ["<!doctype html>", '<meta charset="utf-8">', f"<style>{_CSS}</style>"]
    for section in text["sections"]:
        lines.append(f"<h{section['level']}>{escape(section['heading'])}</h{section['level']}>")
        lines.append('<div class="columns">' if section.get("columns") else "<div>")
        lines += [f"<p>{escape(each)}</p>" for each in section.get("paragraphs", ())]
        lines.append("</div>")
        if table := section.get("table"):
            lines.append("<table>")
            for number, cells in enumerate(table):
                lines.append(
                    "<tr>" + "".join(f"<{'td' if number else 'th'}>{escape(cell)}" for cell in cells)
                )
            lines.append("</table>")
    return "\n".join([*lines, ""])


def markdown(text: Text) -> str:
    parts = []
    for section in text["sections"]:
        parts += [f"{'#' * section['level']} {section['heading']}", *section.get("paragraphs", ())]
        if table := section.get("table"):
            rows = [table[0], ["---"] * len(table[0]), *table[1:]]
            parts.append("\n".join(f"| {' | '.join(cells)} |" for cells in rows))
    return "\n\n".join(parts) + "\n"


def word_file(text: Text, name: str) -> None:
    """From Word's own template. As in most people's files, a table's first row is only made bold."""
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = text["header"]
    for section in text["sections"]:
        document.add_heading(section["heading"], section["level"])
        for paragraph in section.get("paragraphs", ()):
            document.add_paragraph(paragraph)
        if rows := section.get("table"):
            table = document.add_table(len(rows), len(rows[0]), style="Light Grid Accent 1")
            for number, (row, values) in enumerate(zip(table.rows, rows, strict=True)):
                for cell, value in zip(row.cells, values, strict=True):
                    cell.paragraphs[0].add_run(value).bold = number == 0
    document.save(str(FOLDER / name))


def tight_tables(page: Page, texts: dict[str, Text]) -> None:
    """Each column is only as wide as its longest cell."""
    html = '<body style="font: 11pt Liberation Serif, WenQuanYi Micro Hei">'
    for text in texts.values():
        rows = ("<tr><td>" + "<td>".join(map(escape, cells)) for cells in text["tight_table"])
        html += f"<p>{escape(text['header'])}</p><table>{''.join(rows)}</table>"
    page.set_content(html)
    page.pdf(path=FOLDER / "tight-tables.pdf")


def convert(source: Path, target: str, name: str) -> None:
    profile = f"-env:UserInstallation={(source.parent / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", target, "--outdir", str(source.parent)]
    subprocess.run([*command, str(source)], check=True, capture_output=True)
    shutil.move(source.with_suffix(Path(name).suffix), FOLDER / name)


def print_page(page: Page, html: str, text: Text, name: str) -> None:
    page.set_content(html)
    footer = text["footer"].format('<span class="pageNumber"></span>')
    page.pdf(
        path=FOLDER / name,
        format="A5",
        margin=dict.fromkeys(("top", "bottom", "left", "right"), "1.8cm"),
        display_header_footer=True,
        header_template=f'<div style="font-size: 9pt; margin: auto">{text["header"]}</div>',
        footer_template=f'<div style="font-size: 9pt; margin: auto">{footer}</div>',
    )


def scan(page: Page, text: Text) -> None:
    """Pictures of text under a printed header, alone and after a page that was typed."""
    page.set_content(web_page(text))
    picture = base64.b64encode(page.screenshot(type="jpeg", quality=20)).decode()
    scanned = f'<img src="data:image/jpeg;base64,{picture}" style="display: block; break-before: page">'
    print_page(page, 2 * scanned, text, "scan.pdf")
    print_page(page, f"<p>{text['sections'][0]['paragraphs'][0]}</p>{scanned}", text, "partly-scanned.pdf")


def main() -> None:
    texts = tomllib.loads((FOLDER / "texts.toml").read_text(encoding="utf-8"))
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 400, "height": 300})
        for language, text in texts.items():
            source = Path(scratch) / f"{language}.fodt"
            source.write_text(open_document(text), encoding="utf-8")
            convert(source, "pdf", f"{language}-libreoffice.pdf")
            convert(source, "docx", f"{language}-libreoffice.docx")
            word_file(text, f"{language}-python-docx.docx")
            print_page(page, web_page(text), text, f"{language}-chromium.pdf")
            (FOLDER / f"{language}.html").write_text(web_page(text), encoding="utf-8")
            (FOLDER / f"{language}.md").write_text(markdown(text), encoding="utf-8")
        scan(page, texts["en"])
        tight_tables(page, texts)
        password = {
            "EncryptFile": {"type": "boolean", "value": "true"},
            "DocumentOpenPassword": {"type": "string", "value": "apples"},
            "PageRange": {"type": "string", "value": "1"},
        }
        convert(Path(scratch) / "en.fodt", f"pdf:writer_pdf_Export:{json.dumps(password)}", "encrypted.pdf")


if __name__ == "__main__":
    main()
