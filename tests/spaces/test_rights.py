"""Export, erasure, holds and deletion in a space, and what of them outlives a restore."""

import io
import json
from datetime import timedelta

import pytest
import time_machine
from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from memoryhub.core import ledger, vault
from memoryhub.core.models import AuditEvent, IndexEntry, Link, Memory, Person, Receipt, StoredReply
from memoryhub.crypto.envelope import EnvelopeError
from memoryhub.errors import KeyLost
from memoryhub.rights import expiry
from memoryhub.rights.models import RightsRequest
from support.fixtures.spaces import SPACE, Team

HERE = {"space_id": SPACE}


def values(team, user_id="mei"):
    return sorted(fact["value"] for fact in team.facts(user_id))


def rows_naming(text):
    with connection.cursor() as cursor:
        for model in set(apps.get_models()) - {AuditEvent, Receipt, RightsRequest}:
            cursor.execute(
                f"SELECT count(*) FROM {model._meta.db_table} t WHERE t::text LIKE %s", [f"%{text}%"]
            )
            if cursor.fetchone()[0]:
                yield model


def envelopes_of(team, user_id):
    """Whatever the database holds sealed of what a member wrote, each with its place."""
    rows = Memory.objects.filter(author_id=team.admin.get("/users/lookup", user_id=user_id)["person_id"])
    found = [(row.sealed, "memory.body", row.id) for row in rows]
    found += [(a.sealed_quote, "link.quote", a.source_id) for a in Link.objects.filter(source__in=rows)]
    for entry in IndexEntry.objects.filter(memory__in=rows):
        parts = {
            "terms": entry.sealed_terms,
            "spans": entry.sealed_span_terms,
            "vectors": entry.sealed_vector,
        }
        found += [(sealed, f"index.{name}", entry.memory_id) for name, sealed in parts.items()]
    for reply in StoredReply.objects.filter(memory_ids__overlap=[row.id for row in rows]):
        found.append((reply.sealed, "reply.body", bytes(reply.digest).hex()))
    return [each for each in found if each[0]]


def test_an_export_has_what_the_person_wrote_and_nobody_elses_words(team):
    team.say("ida", "I live in Leeds.", "I was diagnosed with diabetes.")
    team.say("omar", "I live in Cairo.")
    team.remove("ida")
    (space,) = team.admin.post("/users/export", user_id="ida")["spaces"]
    assert (space["space_id"], space["role"], len(space["messages"])) == (SPACE, "former", 2)
    assert space["facts"][0]["sources"][0]["message_id"] == space["messages"][0]["id"]
    assert "diabetes" in json.dumps(space) and "Cairo" not in json.dumps(space)


def test_an_erasure_takes_what_they_wrote_and_gives_back_what_it_replaced(team):
    team.state("ida", "deploy_day", "Tuesday")
    repeatable = {"headers": {"Idempotency-Key": "k"}}
    team.state("omar", "deploy_day", "Thursday", **repeatable)
    team.say("omar", "I live in Cairo.", session_id="omar's own thread")
    omar = team.admin.get("/users/lookup", user_id="omar")["person_id"]
    assert team.admin.post("/users/erase", user_id="omar")["counts"]["in_spaces"] == 3
    ledger.flush()
    assert values(team) == ["Tuesday"] and team.recall("mei", "Cairo") == []
    assert team.agent.get("/sessions", **HERE, user_id="mei")["results"] == []
    assert list(rows_naming(omar)) == []
    fields = {"user_id": "omar", "key": "deploy_day", "value": "Thursday", **HERE}
    assert team.agent.send("POST", "/facts", **fields, **repeatable).status_code == 404


def test_an_erased_members_words_do_not_open_from_an_older_backup(team):
    for user_id in ("ida", "omar"):
        team.say(user_id, "I live in Cairo.", "I was diagnosed with diabetes.", "Call me on 13912340987.")
        team.state(user_id, "standup", user_id, headers={"Idempotency-Key": user_id})
    space = Person.objects.get(id=team.id)
    backup = {user_id: envelopes_of(team, user_id) for user_id in ("ida", "omar")}
    assert len({field for _, field, _ in backup["omar"]}) == 6
    team.admin.post("/users/erase", user_id="omar")
    assert all(vault.person_key(space).unseal(*envelope) for envelope in backup["ida"])
    for envelope in backup["omar"]:
        with pytest.raises(KeyLost):
            vault.person_key(space).unseal(*envelope)
        with pytest.raises(EnvelopeError):
            vault.keyring().open(vault.owner(space.project_id, space.id)).unseal(*envelope)


def test_words_that_were_sealed_under_the_spaces_key_alone_still_open(team):
    row = Memory.objects.get(id=team.state("ida", "deploy_day", "Tuesday")["id"])
    key = vault.person_key(row.person)
    row.sealed = key.seal(key.unseal(row.sealed, "memory.body", row.id), "memory.body", row.id)
    row.save()
    assert values(team) == ["Tuesday"]


def test_one_members_lost_key_closes_only_their_own_words(team):
    team.state("omar", "deploy_day", "Thursday")
    team.say("omar", "I was diagnosed with diabetes.", "We deploy from Cairo.")
    team.state("ida", "deploy_day", "Tuesday")
    team.state("ida", "deploy_branch", "stable")
    vault.destroy(team.project.row.id, team.admin.get("/users/lookup", user_id="omar")["person_id"])
    assert {each["author"] for each in team.recall("mei", "deploy", min_score=0)} == {"ida"}
    assert values(team) == ["Tuesday", "stable"]
    for user_id in ("ida", "omar"):
        team.admin.post("/users/erase", user_id=user_id)
    assert not Memory.objects.filter(person_id=team.id).exists()


def test_deleting_a_space_destroys_its_key_and_gives_a_receipt(team, tmp_path):
    team.say("ida", "I live in Leeds.")
    team.agent.state("city", "York")
    receipt = team.admin.delete("/spaces", **HERE)
    assert (receipt["space"], receipt["counts"]["messages"]) == (True, 1)
    (tmp_path / "receipt").write_text(json.dumps(receipt))
    call_command("receipt", "verify", tmp_path / "receipt", stdout=io.StringIO())
    assert vault.keyring().open(vault.owner(team.project.row.id, team.id)) is None
    assert list(rows_naming(team.id)) == [] and len(team.agent.facts()) == 1
    assert team.admin.post("/spaces", **HERE)["members"] == 0


def test_a_legal_hold_keeps_what_the_person_wrote_in_a_space(team):
    fact = team.state("ida", "deploy_day", "Tuesday", ttl=60)
    other = team.state("omar", "standup", "nine")
    team.admin.post("/users/hold", user_id="ida", held=True)
    refused = [
        team.agent.send("DELETE", f"/facts/{fact['id']}", user_id="ida"),
        team.agent.send("POST", "/users/forget", **HERE, user_id="ida"),
        team.admin.send("DELETE", "/spaces", **HERE),
    ]
    assert [each.json()["error"]["code"] for each in refused] == ["legal_hold"] * 3
    team.agent.delete(f"/facts/{other['id']}", user_id="omar")
    with time_machine.travel(timezone.now() + timedelta(seconds=120)):
        expiry.sweep()
    assert Memory.objects.filter(id=fact["id"]).exists()


def test_a_category_that_needs_consent_waits_for_its_authors(team):
    team.admin.patch("/policy", categories={"phone": {"action": "ask"}})
    team.admin.post("/users/consent", user_id="omar", category="phone", granted=True)
    team.state("ida", "phone", "13912340987", about="self")
    assert values(team) == []
    team.admin.post("/users/consent", user_id="ida", category="phone", granted=True)
    (masked,) = values(team)
    assert "*" in masked
    team.admin.post("/users/consent", user_id="ida", category="phone", granted=False)
    assert values(team) == []


@pytest.mark.usefixtures("transactional_db")
def test_no_removal_withdrawal_erasure_or_deletion_is_undone_by_a_restore(project, tmp_path):
    team, admin = Team(project), project.admin
    admin.post("/spaces", space_id="gone")
    for space_id, user_id in (("gone", "omar"), (SPACE, "lena"), (SPACE, "tom"), (SPACE, "noor")):
        admin.post("/spaces/members", space_id=space_id, user_id=user_id, role="writer")
    project.agent.state("venue", "Whitby", user_id="omar", space_id="gone")
    team.state("ida", "deploy_day", "Tuesday")
    team.state("omar", "deploy_day", "Thursday")
    team.state("noor", "deploy_day", "Friday")
    withdrawn = team.state("ida", "standup", "nine")
    team.state("lena", "retro", "monthly")
    team.state("tom", "on_call", "weekly")
    call_command("backup", tmp_path / "backup", stdout=io.StringIO())

    for user_id in ("noor", "omar"):
        admin.post("/users/erase", user_id=user_id)
    admin.delete("/spaces", space_id="gone")
    project.agent.delete(f"/facts/{withdrawn['id']}", user_id="ida")
    project.agent.post("/users/forget", **HERE, user_id="lena")
    admin.post("/spaces/members", **HERE, user_id="lena", role="reader")
    team.remove("tom")
    call_command("restore", tmp_path / "backup", stdout=io.StringIO())

    assert values(team) == ["Tuesday", "weekly"]
    assert [each["space_id"] for each in admin.get("/spaces")["results"]] == [SPACE]
    roles = {each["user_id"]: each["role"] for each in admin.get("/spaces/members", **HERE)["results"]}
    assert roles == {"ida": "writer", "mei": "reader", "lena": "reader"}
