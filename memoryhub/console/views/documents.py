"""The documents of a person or of a space: adding, reading and deleting them."""

from functools import partial
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memoryhub.console.views import filters, frame
from memoryhub.console.views.access import ANY_ROLE, StaffRequest, address, staff_view
from memoryhub.console.views.items import Item
from memoryhub.core.people import InSpace, Who
from memoryhub.documents import documents
from memoryhub.documents.documents import Document
from memoryhub.pages import documents as document_pages
from memoryhub.pages.fields import paging
from memoryhub.spaces import members


class SharedUploadForm(document_pages.UploadForm):
    """Everything in a space has an author, and staff are not members."""

    author = filters.user_id_field(_("Author's user ID"))
    author.help_text = _(
        "A writer of this space. They can withdraw the document, and it is erased with them."
    )


def tab(request: StaffRequest, who: Who) -> dict[str, Any]:
    """For the page of a person or of a space."""
    found = documents.listing(request.actor, who, paging(request, 25))
    listed = [(document, address(request, "document", document.id)) for document in found.items]
    form = SharedUploadForm() if isinstance(who, InSpace) else document_pages.UploadForm()
    return {"documents": listed, "next": found.cursor, "upload_form": form}


@staff_view(ANY_ROLE, "POST")
def upload(request: StaffRequest, person_id: UUID) -> HttpResponse:
    return document_pages.upload(request, request.actor, person_id, partial(address, request, "document"))


@staff_view(ANY_ROLE, "POST")
def upload_to_space(request: StaffRequest, space_id: UUID) -> HttpResponse:
    actor, author = request.actor, request.POST.get("author", "")
    if not members.is_a_writer(actor, space_id, author):
        return document_pages.refused(request, gettext("No writer of this space has that user ID."))
    return document_pages.upload(
        request, actor, InSpace(space_id, author), partial(address, request, "document")
    )


@staff_view(ANY_ROLE, "GET")
def read(request: StaffRequest, document_id: UUID) -> HttpResponse:
    actor = request.actor
    document, found = (
        documents.get(actor, document_id),
        documents.passages(actor, document_id, paging(request)),
    )
    passages = [(heading, Item(view, actor)) for heading, view in document_pages.under_headings(found.items)]
    context = {"document": document, "passages": passages, "next": found.cursor}
    return frame.page(request, "people", "console/document.html", back=_list_of(request, document), **context)


@staff_view(ANY_ROLE, "GET", "POST")
def delete(request: StaffRequest, document_id: UUID) -> HttpResponse:
    document = documents.get(request.actor, document_id)
    if request.method == "GET":
        return render(request, "components/delete_document.html", {"document": document})
    return document_pages.delete(request, request.actor, document_id, _list_of(request, document))


def _list_of(request: StaffRequest, document: Document) -> str:
    row = document.view.row
    return address(request, "space" if row.author_id else "person", row.person_id) + "?tab=documents"
