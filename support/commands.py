"""Run `memoryhub` commands, one JSON list of arguments a line, without starting Python for each."""

import io
import json
import os
import sys
from contextlib import redirect_stdout

import django
from django.core.management import call_command
from django.db import connections

from memoryhub.runtime import garbage, schema


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "memoryhub.settings"
    with garbage.loading():
        django.setup()
    for line in sys.stdin:
        with redirect_stdout(io.StringIO()) as output:
            call_command(*json.loads(line))
        connections.close_all()
        print(json.dumps(output.getvalue()), flush=True)
    schema.disconnect()


if __name__ == "__main__":
    main()
