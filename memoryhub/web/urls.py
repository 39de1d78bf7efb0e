from django.urls import include, path
from django.views.generic import TemplateView

from memoryhub.pages import preferences
from memoryhub.web import example

urlpatterns = [
    path("", TemplateView.as_view(template_name="home.html")),
    path("preferences", preferences.choose, name="preferences"),
    path("demo/browser", example.page),
    path("demo/offline.js", example.service_worker),
    path("console/", include("memoryhub.console.views.urls")),
    path("me/", include("memoryhub.portal.views.urls")),
]
