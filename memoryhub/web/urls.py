from django.urls import include, path
from django.views.generic import TemplateView

from memoryhub.web import example, preferences

urlpatterns = [
    path("", TemplateView.as_view(template_name="home.html")),
    path("preferences", preferences.choose, name="preferences"),
    path("demo/browser", example.page),
    path("console/", include("memoryhub.web.console.urls")),
    path("me/", include("memoryhub.web.portal.urls")),
]
