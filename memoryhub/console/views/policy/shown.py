"""A form that changes only what its user changed, however long its page has been open."""

import json
from typing import Any

from django import forms

from memoryhub.errors import Invalid
from memoryhub.inputs import read_json

_SHOWN = "shown"


class ShownForm(forms.Form):
    """The page sends back the values that it first showed, in a hidden field named `shown`.

    A field that still holds such a value was left alone, and takes the one that the policy has now.
    """

    overtaken = False  # whether someone else has changed, meanwhile, a field that this user changed too
    shown = "{}"

    def catch_up(self) -> None:
        """Call once the fields and their initial values are complete."""
        now = {name: self.get_initial_for_field(field, name) for name, field in self.fields.items()}
        to_show = dict(now)
        if self.is_bound:
            then = self._first_shown(default=now)
            data: dict[str, Any] = {name: self.data[name] for name in self.data}
            for name, field in self.fields.items():
                typed = field.widget.value_from_datadict(self.data, self.files, name)
                if name not in then or not field.has_changed(then[name], typed):
                    data[name] = field.prepare_value(now[name])
                elif field.has_changed(now[name], typed):
                    self.overtaken |= then[name] != now[name]
                    to_show[name] = then[name]
            self.data = data
        self.shown = json.dumps(to_show)

    def _first_shown(self, default: dict[str, Any]) -> dict[str, Any]:
        if _SHOWN not in self.data:
            return default
        shown = read_json(self.data[_SHOWN].encode())
        if not isinstance(shown, dict):
            raise Invalid("shown must be a JSON object.", field=_SHOWN)
        return shown
