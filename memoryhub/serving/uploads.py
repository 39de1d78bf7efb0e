"""A file on its way in may be too large for memory. It reaches the disk only encrypted."""

import re
from io import BytesIO
from typing import IO, Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler

from memoryhub.crypto.spool import sealed_spool
from memoryhub.serving.protocol import Scope


def is_upload(scope: Scope) -> bool:
    return any(re.match(route, scope["path"]) for route in settings.UPLOAD_ROUTES)


def body_buffer(scope: Scope) -> IO[bytes]:
    return sealed_spool(max_memory=settings.MAX_BODY_BYTES) if is_upload(scope) else BytesIO()


class SealedUploadHandler(FileUploadHandler):
    """Takes the files of a form. Django's own handler writes large ones out in plain text."""

    def new_file(self, *arguments: Any, **options: Any) -> None:
        super().new_file(*arguments, **options)
        self.file = sealed_spool(max_memory=settings.MAX_BODY_BYTES)

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self.file.write(raw_data)

    def file_complete(self, file_size: int) -> UploadedFile:
        self.file.seek(0)
        return UploadedFile(self.file, self.file_name, self.content_type, file_size)
