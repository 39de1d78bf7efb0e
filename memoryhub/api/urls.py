"""Routes under /api: every operation, with and without a trailing slash, and the API reference."""

from collections import defaultdict

from django.urls import URLPattern, path, re_path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from memoryhub.api import flat_schema, routes, schema, views  # noqa: F401 (routes registers the operations)
from memoryhub.api.base_view import HubView
from memoryhub.core.operations import OPERATIONS, Operation

_BUSIEST = ("/recall", "/context", "/messages")  # Patterns are tried in order, so these come first.


def _patterns() -> list[URLPattern]:
    by_path: dict[str, list[Operation]] = defaultdict(list)
    for operation in sorted(OPERATIONS, key=lambda each: ("{" in each.path, each.path not in _BUSIEST)):
        by_path[operation.path].append(operation)
    patterns = []
    for route, operations in by_path.items():
        methods = views.methods_for(operations)
        described = {
            each.method.lower(): schema.described(each)(methods[each.method.lower()]) for each in operations
        }
        members = {**described, "device_methods": [each.method for each in operations if each.devices]}
        members["check_before_body"] = views.upload_check(operations)
        view = type("OperationView", (HubView,), members).as_view()  # type: ignore[attr-defined]
        pattern = "v1" + route.replace("{", "<str:").replace("}", ">")
        patterns += [path(pattern, view), path(pattern + "/", view)]
    return patterns


urlpatterns = [
    *_patterns(),
    re_path(r"^schema/?$", SpectacularAPIView.as_view(renderer_classes=schema.RENDERERS), name="schema"),
    re_path(r"^schema/tools/?$", flat_schema.serve),
    re_path(r"^docs/?$", SpectacularSwaggerSplitView.as_view(url="/api/schema", url_self="/api/docs")),
    re_path(r"", views.no_such_route),
]
