"""What a release stored opens whole: upgraded in place, and restored from its backups on a new machine.

The tests share each install and run in order, starting with the first request after the upgrade.
"""

import pytest
from allauth.mfa.models import Authenticator
from django.contrib.auth import authenticate
from standardwebhooks import Webhook

from memoryhub.access import passwords
from memoryhub.core.models import Person
from memoryhub.crypto.signatures import is_signed
from memoryhub.staff import second_factors
from memoryhub.worker import sweeps, work
from scripts.releases.conversations import BY_KEYWORD, BY_MEANING, MASKED_IN_SHAPES
from tests.upgrade import installs
from tests.upgrade.installs import command, read_json

YEAR = 365 * 86_400
# These move with the clock, or with every request.
MOVING = {"strength", "used_at", "seen_at"}
# A replayed change is made at the time of the restore.
MOVED_BY_A_REPLAY = {"updated_at", "revoked_at"}
# A replayed forgetting takes the sentence's full stop too.
FORGOTTEN_AGAIN = ("[…].", "[…]")
# Defaults that a later release may change. The tests below say what must hold of them.
POLICY_DEFAULTS = {"seal_index"}


@pytest.fixture(scope="module", params=["upgraded", "restored"])
def how(request):
    return request.param


@pytest.fixture(scope="module")
def install(release, how, real_commits, embedder, tmp_path_factory):
    with getattr(installs, how)(release, tmp_path_factory.mktemp("home")) as opened:
        yield opened


def differences(then, now, place, ignored):
    """Where `now` no longer says what `then` said. It may have more members."""
    if isinstance(then, dict) and isinstance(now, dict):
        skipped = ignored | ({"expires_at"} if then.get("pinned") else set())  # a pin may lift a lifespan
        for name in then.keys() - skipped:
            yield from differences(then[name], now.get(name, "<missing>"), f"{place}.{name}", ignored)
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for number, (old, new) in enumerate(zip(then, now, strict=True)):
            yield from differences(old, new, f"{place}[{number}]", ignored)
    elif then != now and (then, now) != FORGOTTEN_AGAIN:
        yield f"{place}: {then!r} has become {now!r}"


def changed_replies(install, how):
    ignored = MOVING | POLICY_DEFAULTS | (MOVED_BY_A_REPLAY if how == "restored" else set())
    reads = read_json(install.release / "reads.json.gz")
    assert len(reads) > 100
    callers = {who: install.caller(*who) for who in {(read["project"], read["key"]) for read in reads}}
    found = []
    for read in reads:
        reply = callers[read["project"], read["key"]].send("GET", read["path"], **read["query"]).json()
        place = f"{read['project']} {read['key']} {read['path']} {read['query']}"
        found += differences(read["reply"], reply, place, ignored)
    return found


def unanswered(install, questions):
    missed = []
    for project, user_id, query, words in questions:
        found = install.caller(project).recall(query, user_id=user_id, kinds=["message"], min_score=0)
        if not found or words not in found[0]["text"]:
            missed.append((project, query))
    return missed


def test_every_read_gives_what_the_release_gave_with_the_same_spans_masked(install, how):
    assert changed_replies(install, how) == []


def test_recall_works_before_any_background_work_has_run(install):
    assert unanswered(install, [*BY_KEYWORD, *BY_MEANING]) == []


def test_a_replica_goes_on_from_its_cursor_unless_a_restore_has_voided_it(install, how):
    reply = install.caller().send("GET", "/sync", user_id="noor", cursor=install.notes["cursor"])
    if how == "restored":
        assert (reply.status_code, reply.json()["error"]["code"]) == (410, "cursor_expired")
    else:
        changes = {change["id"]: change["deleted"] for change in reply.json()["changes"]}
        assert changes.items() >= install.notes["since_cursor"].items()
    assert install.with_key(install.notes["device_token"]).get("/sync")["changes"]


def test_what_the_release_handed_out_still_works_and_what_it_revoked_does_not(install):
    notes, project = install.notes, install.notes["projects"]["default"]["name"]
    sent = notes["idempotent"]
    again = install.caller().send(
        "POST", "/facts", headers={"Idempotency-Key": sent["key"]}, **sent["request"]
    )
    assert (again.json()["id"], again.headers["Idempotent-Replayed"]) == (sent["id"], "true")
    assert passwords.sign_in(project, "ida", notes["portal_password"], address="127.0.0.1")
    account = authenticate(username=notes["staff"]["name"], password=notes["staff"]["password"])
    app = Authenticator.objects.get(user=account, type="totp")
    assert second_factors.unseal(app.data["secret"]) == notes["staff"]["totp"]
    assert install.with_key(notes["revoked_key"]).send("GET", "/facts", user_id="ida").status_code == 401


def test_the_erased_stay_erased_and_their_receipt_verifies(install):
    admin, receipt = install.caller(key="admin"), install.notes["receipt"]
    assert admin.send("POST", "/users/export", user_id="erased").status_code == 404
    assert admin.get("/users/receipts", user_id="erased")["results"] == [receipt]
    assert is_signed(receipt, admin.get("/audit/public-key")["public_key"])


def test_old_projects_keep_their_period_and_a_chosen_seal(install):
    policies = {name: install.caller(name, "admin").get("/policy") for name in install.notes["projects"]}
    periods = {name: policy["message_ttl"] for name, policy in policies.items()}
    assert periods == {"default": YEAR, "shop": YEAR, "bank": YEAR, "custom": 90 * 86_400}
    assert policies["bank"]["seal_index"]


def test_background_work_finishes_what_the_release_left_and_changes_no_reply(install, how):
    install.catch_up()
    assert changed_replies(install, how) == []
    assert unanswered(install, [*BY_KEYWORD, *BY_MEANING]) == []
    if how == "upgraded":  # this was written after the backup
        learnt = {fact["key"]: fact["value"] for fact in install.caller().facts("late")}
        assert learnt == {"city": "Tromsø", "language": "Welsh"}


def test_a_webhook_still_signs_with_its_secret(install, receiver):
    admin, webhook = install.caller(key="admin"), install.notes["webhook"]
    admin.patch(f"/webhooks/{webhook['id']}", url=receiver.url, enabled=True)
    admin.post(f"/webhooks/{webhook['id']}/test")
    sweeps.run("webhooks")
    work.drain()
    admin.patch(f"/webhooks/{webhook['id']}", enabled=False)
    delivery = receiver.received[0]
    assert Webhook(webhook["secret"]).verify(delivery.body, delivery.headers)


def what_was_said(export):
    kept = (
        "role",
        "content",
        "tool_calls",
        "reasoning_details",
        "audio",
        "metadata",
        "history",
        "occurred_at",
    )
    return {
        "messages": [{name: message.get(name) for name in kept} for message in export["messages"]],
        "facts": sorted((fact["key"], fact["value"], fact["kept"]["state"]) for fact in export["facts"]),
        "episodes": sorted(str(episode["title"]) for episode in export["episodes"]),
    }


@pytest.mark.parametrize("user_id", ["ida", "mei", "noor"])
def test_an_export_is_imported_whole_and_the_same_one_can_be_made_again(install, user_id):
    file = install.release / f"export-{user_id}.json"
    expected = what_was_said(read_json(file))
    assert what_was_said(install.caller(key="admin").post("/users/export", user_id=user_id)) == expected

    scopes = ["--scopes", "read,write,export,portal", "--clearance", "3"]
    elsewhere = install.with_key(command("key", "create", "--project", "elsewhere", *scopes).strip())
    sent = elsewhere.client.post("/api/v1/imports", params={"user_id": user_id}, content=file.read_bytes())
    work.drain()
    report = elsewhere.get(f"/imports/{sent.json()['id']}")
    assert (report["status"], report["counts"]["skipped"]) == ("done", 0)
    assert what_was_said(elsewhere.post("/users/export", user_id=user_id)) == expected


def test_reading_old_messages_again_keeps_every_sound_fact_and_every_decision(install):
    def facts():
        exports = (admin.post("/users/export", user_id=name) for name in ("ida", "mei", "noor"))
        return {fact["id"]: fact for export in exports for fact in export["facts"]}

    def standing(fact):
        return fact["key"], fact["value"], fact["kept"]["state"], fact["kept"]["valid_to"]

    admin = install.caller(key="admin")
    before = facts()
    install.catch_up(reading=True)
    after = facts()
    assert not Person.objects.filter(reading=0, paused=False, restricted=False, legal_hold=False).exists()
    assert after.keys() >= before.keys()
    changed = [before[each] for each in before if standing(before[each]) != standing(after[each])]
    # The phone number stands alone after a list of attachments, and is read as part of them.
    assert {fact["key"] for fact in changed} <= {"note", "phone"}


def test_old_memories_can_be_added_to_edited_and_forgotten(install):
    agent = install.caller()
    assert agent.state("city", "Ghent")["outcome"] == "superseded"
    assert agent.say({"role": "user", "content": "Again.", "external_id": "bees"})["messages"][0]["id"] in [
        message["id"] for message in agent.messages() if "bees" in message["content"]
    ]
    reader = install.caller(key="reader")
    ticket = reader.messages("noor", "trip")[0]
    assert reader.patch(f"/messages/{ticket['id']}", tags=["seen"])["content"] == ticket["content"]
    agent.delete(f"/facts/{next(fact['id'] for fact in agent.facts() if fact['key'] == 'employer')}")
    assert "Fenwick" not in str(install.caller(key="admin").post("/users/export", user_id="ida"))


def test_classifying_old_messages_again_unmasks_nothing_and_loses_nothing(install):
    admin = install.caller(key="admin")
    whole = what_was_said(admin.post("/users/export", user_id="noor"))
    assert admin.patch("/policy", categories={"code_name": {"terms": ["Bluebird"]}})["job_id"]
    install.catch_up()

    shown = str(install.caller(key="reader").messages("noor", "trip"))
    assert "Here is the ticket." in shown
    assert [value for value in MASKED_IN_SHAPES if value in shown or value not in str(whole)] == []
    assert what_was_said(admin.post("/users/export", user_id="noor")) == whole


def test_the_audit_chains_verify(install, how):
    printed = command("audit", "verify")
    for project in install.notes["projects"].values():
        assert f"{project['name']}: the chain of" in printed
    assert ("Signed gap" in printed) == (how == "restored")
