from django.http import HttpResponse

from memoryhub.web.console import frame
from memoryhub.web.console.access import ANY_ROLE, StaffRequest, staff_view


@staff_view(ANY_ROLE, "GET")
def overview(request: StaffRequest) -> HttpResponse:
    return frame.page(request, "overview", "console/overview.html")
