from django.urls import URLPattern, URLResolver, include, path

urlpatterns: list[URLPattern | URLResolver] = [
    path("", include("memoryhub.serving.probes")),
    path("", include("memoryhub.api.mem0.urls")),
    path("api/", include("memoryhub.api.urls")),
    path("", include("memoryhub.web.urls")),
]

handler400 = "memoryhub.pages.failures.bad_request"
handler403 = "memoryhub.pages.failures.forbidden"
handler404 = "memoryhub.pages.failures.not_found"
handler500 = "memoryhub.pages.failures.server_error"
