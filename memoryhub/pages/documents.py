"""What the portal's and the console's pages for documents have in common."""

from collections.abc import Callable
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memoryhub.core import people
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.people import Who
from memoryhub.documents import documents, uploads
from memoryhub.errors import Conflict, Forbidden, HubError, Invalid, Rejected, TooLarge, Unavailable
from memoryhub.inputs import MAX_IDENTIFIER
from memoryhub.pages import failures, replies

_MEGABYTES = settings.MAX_DOCUMENT_BYTES // 2**20
_TOO_LONG = _("The document is too long. Split it, and add each part.")
_REFUSALS = {
    "unsupported_file": _("Choose a PDF, a Word file (.docx), Markdown, HTML or plain text."),
    "unreadable_file": _("The file is damaged or incomplete. Download or save it again."),
    "unknown_encoding": _("The text in the file cannot be read. Save it as UTF-8."),
    "encrypted_file": _("The file has a password. Save a copy without one."),
    "scanned_file": _("This is a scan, with pictures and no text. Run text recognition (OCR) on it first."),
    "empty_file": _("The file holds no text."),
    "too_large": _TOO_LONG,
    "too_many_pages": _TOO_LONG,
    "too_many_passages": _TOO_LONG,
    "too_much_text": _TOO_LONG,
    "too_large_unzipped": _TOO_LONG,
    "too_complex": _("The file is too complex to read. Split it, or save it as plain text."),
    "paused": _("Memory is paused. Resume it, then try again."),
}


class UploadForm(forms.Form):
    file = forms.FileField(
        label=_("File"),
        widget=forms.FileInput({"accept": ".pdf,.docx,.md,.markdown,.html,.htm,.txt"}),
        allow_empty_file=True,
    )
    title = forms.CharField(
        label=_("Title"),
        max_length=MAX_IDENTIFIER,
        required=False,
        help_text=_("Leave it empty to use the file's name."),
    )
    most_bytes, most_megabytes = settings.MAX_DOCUMENT_BYTES, _MEGABYTES


def upload(request: HttpRequest, actor: Actor, who: Who, address_of: Callable[[UUID], str]) -> HttpResponse:
    """Answers upload.js with JSON, and a plain form with a redirect."""
    people.get_or_404(actor, who)
    form = UploadForm(request.POST, request.FILES)
    if not form.is_valid():
        return refused(request, " ".join(str(each) for errors in form.errors.values() for each in errors))
    file, details = form.cleaned_data["file"], uploads.Details(title=form.cleaned_data["title"] or None)
    try:
        stored = uploads.add(actor, who, file.file, file.name, details)
    except (Invalid, TooLarge, Rejected, Forbidden, Unavailable) as error:
        return refused(request, _wording(error))
    if stored.scanned_pages:
        text = gettext("The document was added. Pages that are pictures could not be read: %(count)s.")
        messages.warning(request, text % {"count": len(stored.scanned_pages)})
    else:
        messages.success(request, gettext("The document was added."))
    if _is_from_the_script(request):
        return JsonResponse({"go": address_of(stored.id)})
    return HttpResponseRedirect(address_of(stored.id))


def delete(request: HttpRequest, actor: Actor, document_id: UUID, list_address: str) -> HttpResponse:
    """Answers the dialog. From the document's own page, it goes on to the list."""
    try:
        documents.forget(actor, document_id, version=request.POST.get("version", ""))
    except Conflict as error:
        if error.code != "stale_preview":
            raise
        return replies.outdated(request)
    go = list_address if request.GET.get("leave") else None
    return replies.done(request, gettext("The document was deleted."), go=go)


def under_headings(passages: list[View]) -> list[tuple[str, View]]:
    """Each passage with its path of headings, unless the one before it has the same."""
    paths = [" › ".join(view.as_passage.headings) for view in passages]
    return [
        ("" if place and path == paths[place - 1] else path, passages[place])
        for place, path in enumerate(paths)
    ]


def _wording(error: HubError) -> str:
    return str(_REFUSALS.get(error.code) or failures.wording(error))


def refused(request: HttpRequest, text: str) -> HttpResponse:
    if _is_from_the_script(request):
        return JsonResponse({"error": text})
    messages.warning(request, text)
    return HttpResponseRedirect(replies.own_address(request, request.headers.get("Referer")))


def _is_from_the_script(request: HttpRequest) -> bool:
    return request.headers.get("Accept") == "application/json"
