from django.urls import URLPattern, URLResolver, include, path

urlpatterns: list[URLPattern | URLResolver] = [
    path("", include("memoryhub.serving.probes")),
    path("", include("memoryhub.api.mem0.urls")),
    path("api/", include("memoryhub.api.urls")),
    path("", include("memoryhub.web.urls")),
]

handler400 = "memoryhub.web.failures.bad_request"
handler403 = "memoryhub.web.failures.forbidden"
handler404 = "memoryhub.web.failures.not_found"
handler500 = "memoryhub.web.failures.server_error"
