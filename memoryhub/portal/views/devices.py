"""The devices that hold a replica, and cutting one off."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from memoryhub.access import devices
from memoryhub.pages import replies
from memoryhub.portal.views import frame
from memoryhub.portal.views.access import PortalRequest, signed_in


@signed_in("GET")
def listing(request: PortalRequest) -> HttpResponse:
    return frame.page(
        request, "portal/devices.html", "controls", devices=devices.listing(request.actor, None)
    )


@signed_in("GET", "POST")
def revoke(request: PortalRequest, device_id: UUID) -> HttpResponse:
    if request.method == "POST":
        devices.revoke(request.actor, device_id)
        return replies.done(request, _("The device is removed."))
    device = devices.get(request.actor, device_id)
    return render(request, "portal/dialogs/revoke_device.html", {"device": device})
