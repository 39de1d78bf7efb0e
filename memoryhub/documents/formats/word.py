"""DOCX, by way of HTML. Its tracked changes count as accepted, and its page headers are left out."""

import zipfile
from io import BytesIO

import mammoth

from memoryhub.documents.formats import markup
from memoryhub.documents.formats.blocks import MAX_UNZIPPED_MB, Block, Refused


def read(data: bytes) -> list[Block]:
    with zipfile.ZipFile(BytesIO(data)) as archive:
        _check(archive.infolist())
    html = mammoth.convert_to_html(
        BytesIO(data),
        style_map="p[style-name='Title'] => h1:fresh",
        convert_image=lambda image: [],
        include_embedded_style_map=False,
        external_file_access=False,
    )
    return markup.read_html(html.value)


def _check(members: list[zipfile.ZipInfo]) -> None:
    if any(member.flag_bits & 1 for member in members):
        raise Refused("encrypted_file")
    if not any(member.filename.startswith("word/") for member in members):
        raise Refused("unsupported_file")
    # zipfile stops at the size that a member declares. Pictures are never unzipped, so they do not count.
    unzipped = sum(member.file_size for member in members if member.filename.endswith((".xml", ".rels")))
    if unzipped > MAX_UNZIPPED_MB * 2**20:
        raise Refused("too_large_unzipped")
