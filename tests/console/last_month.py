"""Run against a hub's database with the clock a month back: what happened to two people's memory then."""

import sys
from datetime import UTC, datetime, timedelta

import django
import time_machine

django.setup()

from memoryhub.access import keys  # noqa: E402
from memoryhub.core import actors  # noqa: E402
from memoryhub.core.paging import Paging  # noqa: E402
from memoryhub.editing import review  # noqa: E402
from memoryhub.facts import facts  # noqa: E402

project = keys.project_named(sys.argv[1])
with time_machine.travel(datetime.now(UTC).replace(day=1, hour=12) - timedelta(days=10)):
    clinic, shop = (
        actors.of_key(keys.create(actors.system(project), keys.NewKey(name=name, clearance=clearance))[0])
        for name, clearance in (("Clinic", 3), ("Shop", 1))
    )
    rhea = actors.of_staff(project, account_id="rhea", username="rhea", roles=["reviewer"])
    for user_id in ("ida", "omar"):
        facts.write(clinic, user_id, facts.NewFact(key="city", value="Porto"))
        condition = facts.write(clinic, user_id, facts.NewFact(key="condition", value="diabetes")).view
        for reader in (clinic, shop):
            facts.listing(reader, user_id, Paging())
        review.reveal(rhea, condition.id, "投诉 77")
