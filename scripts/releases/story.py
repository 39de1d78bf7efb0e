"""Uses a release as its agents, devices, people and staff would, until every table has a row."""

import json
import time
from datetime import timedelta
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock
from uuid import UUID

import time_machine
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.test import override_settings
from django.utils import timezone

from memoryhub.access import keys
from memoryhub.audit import status
from memoryhub.core import actors
from memoryhub.core.models import Project
from memoryhub.core.paging import Paging
from memoryhub.editing import review
from memoryhub.facts import calibration
from memoryhub.facts.models import Feedback
from memoryhub.projects import usage
from memoryhub.proxy import chats, transcripts
from memoryhub.runtime import meter
from memoryhub.staff import alert_notes, alerts, invitations, staff
from memoryhub.worker import sweeps, work
from scripts.releases import conversations
from support.fixtures.api import InProcess
from support.fixtures.llm import ScriptedLLM
from support.fixtures.receiver import Receiver

_PRESETS = {"shop": "ecommerce", "bank": "finance_government"}


class Story:
    """`kept` holds what the release handed out along the way: tokens, passwords, a cursor, a receipt."""

    def __init__(self) -> None:
        self.projects = {name: InProcess() for name in ("default", "shop", "bank", "custom")}
        # A second default key: the one that wrote an open task reads it unmasked.
        self.readers = {name: project.caller() for name, project in self.projects.items()}
        self.main = self.projects["default"]
        self.agent, self.admin = self.main.agent, self.main.admin
        self.kept: dict[str, Any] = {}

    def before_the_backup(self) -> None:
        self._archive_old_events()
        receiver = Receiver()
        webhook = self.admin.post("/webhooks", url=receiver.url)
        self.admin.post(f"/webhooks/{webhook['id']}/test")
        sweeps.run("webhooks")
        work.drain()
        assert receiver.received
        self.admin.patch(f"/webhooks/{webhook['id']}", enabled=False)
        receiver.stop()
        self.kept["webhook"] = {"id": webhook["id"], "secret": webhook["secret"]}
        self._converse()
        self._chat_through_the_endpoint()
        self._read_many_at_once()
        self._share_a_space()
        self._other_policies()
        self._state_facts()
        self._use_a_device()
        self._import_files()
        self._ask_an_llm()
        self._add_staff()
        self._prepare_what_will_be_taken_back()
        self._count()

    def after_the_backup(self) -> None:
        """One entry of each kind in the ledger, which a restore has to replay."""
        later = self._later
        self.kept["receipt"] = self.admin.post("/users/erase", user_id="erased")
        self.admin.post("/users/forget", user_id="wiped")
        self.agent.delete(f"/facts/{later['fact']}")
        review.redact(self.main.staff("reviewer"), UUID(later["message"]))
        self.admin.post("/users/consent", user_id="bram", category="health", granted=False)
        self.admin.delete(f"/devices/{later['device']}")
        self.admin.delete(f"/keys/{later['key']}")
        staff.set_roles(self.main.system(), staff.account_named("leaver").pk, [])
        invitations.withdraw(self._owner, later["invitation"])
        work.drain()

    def leave_work_undone(self) -> None:
        """As when the processes are stopped for an upgrade: jobs wait, and so does a ledger entry."""
        self.agent.say("I moved to Tromsø last year.", user_id="late", wait=False)
        self._upload("late", "key,value\nlanguage,Welsh\n")
        with mock.patch("memoryhub.core.ledger.flush", lambda: None):
            self.admin.patch("/users/controls", user_id="late", keep_count=500)

    def _converse(self) -> None:
        self.agent.say(*conversations.ENGLISH, agent_id="helper")
        self.agent.close()
        self.agent.post("/tasks/start", user_id="ida", session_id="kitchen", title="Kitchen")
        self.agent.say(*conversations.PLANNING, session_id="kitchen")
        self.agent.close(session_id="kitchen")
        self.agent.say(*conversations.CHINESE, user_id="mei", session_id="闲聊")
        self.agent.close("mei", "闲聊")
        # This task stays open, so that its tool results have no end yet.
        self.agent.say(*conversations.SHAPES, user_id="noor", session_id="trip")

    def _archive_old_events(self) -> None:
        """The file is not kept, as when an operator has moved it to cold storage."""
        with time_machine.travel(timezone.now() - timedelta(days=3)):
            self.agent.state("city", "Bergen", user_id="early")
            self.agent.facts("early")
            for name in ("audit", "audit_tally"):
                assert not sweeps.run(name).error
        with TemporaryDirectory() as folder, override_settings(AUDIT_KEEP_DAYS=1, AUDIT_ARCHIVE=folder):
            assert sweeps.run("audit_archive").counts["events"]

    def _chat_through_the_endpoint(self) -> None:
        request = {"user": "tove", "messages": [{"role": "user", "content": "Which bulbs flower in March?"}]}
        chat = chats.read(json.dumps(request).encode(), {})
        assert chat
        actor = keys.authenticate(f"Bearer {self.agent.key}")
        reply = chats.Said.of({"role": "assistant", "content": "Crocuses and early daffodils."})
        transcripts.store_reply(actor, transcripts.store_request(actor, chat), reply)

    def _read_many_at_once(self) -> None:
        """The audit chain keeps the ids of a long read in a roster."""
        self.agent.say(*(f"Shelf {number} is full." for number in range(20)), user_id="tove")
        self.agent.messages("tove")

    def _share_a_space(self) -> None:
        self.admin.post("/spaces", space_id="allotment")
        self.admin.post("/spaces/members", space_id="allotment", user_id="tove", role="writer")
        self.agent.say("The shed key is under the blue pot.", user_id="tove", space_id="allotment")

    def _other_policies(self) -> None:
        for name, preset in _PRESETS.items():
            self.projects[name].admin.patch("/policy", preset=preset)
            self.projects[name].agent.say(*conversations.SHOPPING, user_id="omar")
        custom = self.projects["custom"]
        code_names = {"code_name": {"level": 2, "terms": ["Bluebird"], "pattern": r"TK-\d{5}"}}
        custom.admin.patch("/policy", message_ttl=90 * 86_400, categories=code_names)
        custom.agent.say("Bluebird ships in May, under ticket TK-20417.", user_id="omar")
        custom.admin.patch("/users/controls", user_id="omar", keep_days=400, guesses=False)
        year = 365 * 86_400
        Feedback.objects.bulk_create(
            Feedback(UUID(int=number), custom.row.id, "preference", verdict, age, 10)
            for number, (verdict, age) in enumerate([("helpful", 3_600), ("outdated", year / 10)] * 100)
        )
        calibration.sweep()

    def _state_facts(self) -> None:
        state = self.agent.state
        state("city", "Leeds", occurred_at="2019-04-01")
        state("shoe_size", 39, metadata={"shop": {"name": "Ferreira"}}, pinned=True)
        guess = state("employer", "Harbour Books", origin="inferred")
        assert guess["outcome"] == "pending"
        self.agent.post(f"/facts/{state('hobby', 'chess')['id']}/archive")
        self.agent.patch(f"/facts/{state('occupation', 'glazier')['id']}", value="glassblower")
        dog = next(fact for fact in self.agent.facts() if "Biscuit" in fact["value"])
        self.agent.patch(f"/facts/{dog['id']}", mention="never")
        self.agent.post("/context", user_id="ida", session_id="kitchen", query="My employer?", max_tokens=900)
        self.agent.say("I play the cello.", "Forget that I play the cello.", user_id="cleo")
        self.agent.say("I don't live in Turin anymore.", user_id="cleo")
        self.agent.say("Any tips for a marathon?", "What do I eat before a marathon?", user_id="cleo")

        self.admin.post("/users/hold", user_id="cleo", held=True, reason="Case 12")
        state("diet", "vegan", user_id="cleo", ttl=1, occurred_at="2020-01-01")
        time.sleep(1.1)
        state("diet", "vegan", user_id="cleo")

        request = {"user_id": "mei", "key": "nickname", "value": "小雨"}
        reply = self.agent.post("/facts", headers={"Idempotency-Key": "first"}, **request)
        self.kept["idempotent"] = {"key": "first", "request": request, "id": reply["id"]}

    def _use_a_device(self) -> None:
        token = self.admin.post(
            "/devices/token", user_id="noor", device_id="phone", name="Noor's phone", expires_in=86_400
        )
        self.kept["device_token"] = token["token"]
        self.kept["cursor"] = self.agent.get("/sync", user_id="noor")["cursor"]
        note = self.agent.say("Window seat, please.", user_id="noor", session_id="trip")["messages"][0]
        self.agent.patch(f"/messages/{note['id']}", content="Aisle seat, please.")
        # The device's edit is the older one, so its words go to the message's history.
        patch = [{"op": "replace", "path": "/content", "value": "Any seat. Ask jo@example.com."}]
        earlier = (timezone.now() - timedelta(minutes=5)).isoformat()
        edit = {"id": note["id"], "base_version": 1, "edited_at": earlier, "patch": patch}
        self.agent.post("/sync", user_id="noor", device_id="phone", edits=[edit])
        self.agent.delete(f"/messages/{self.agent.messages('noor', 'trip')[0]['id']}")

        self.kept["portal_password"] = self.admin.post("/users/portal-password", user_id="ida")["password"]
        self.admin.post("/users/portal-link", user_id="ida")

    def _import_files(self) -> None:
        self._upload("bram", "key,value\ncity,Ghent\ndiet,\n")
        self._upload("bram", json.dumps({"role": "user", "content": "I row on Sundays."}) + "\n")
        work.drain()

    def _upload(self, user_id: str, text: str) -> None:
        self.agent.client.post(
            "/api/v1/imports", params={"user_id": user_id}, content=text
        ).raise_for_status()

    def _ask_an_llm(self) -> None:
        llm = ScriptedLLM()
        claim = {"about": "self", "key": "city", "value": "Oslo", "context": None, "origin": "stated"}
        llm.script({"facts": [{**claim, "quote": "Oslo, my home"}]})
        with override_settings(LLM_BASE_URL=llm.url, LLM_MODEL="scripted"):
            self.agent.say("Winters in Oslo, my home, are long.", user_id="sven")
        llm.stop()

    def _add_staff(self) -> None:
        password = staff.create(self.main.system(), "owner", ["admin", "reviewer"])
        staff.create(self.main.system(), "leaver", ["reviewer"])
        account, secret = staff.account_named("owner"), generate_totp_secret()
        TOTP.activate(account, secret)
        self.kept["staff"] = {"name": "owner", "password": password, "totp": secret}
        self._owner = staff.actor_of(staff.memberships(account.pk)[0])
        invitations.create(self._owner, "Noor", ["reviewer"])
        asthma = next(message for message in self.admin.messages() if "asthma" in message["content"])
        review.reveal(self._owner, UUID(asthma["id"]), "Checking a complaint")
        review.approve(self._owner, UUID(asthma["id"]))
        alert = alerts.listing(self._owner, Paging()).items[0]
        alert_notes.add(self._owner, alert.id, "Noor joins on Monday.")

    def _prepare_what_will_be_taken_back(self) -> None:
        for user_id in ("erased", "wiped"):
            self.agent.say("I collect stamps from Iceland.", user_id=user_id)
        said = self.agent.say("I work at Quillon Mills.", "Ring +44 20 7946 0101 at noon.", user_id="bram")
        self.admin.post("/users/consent", user_id="bram", category="health", granted=True)
        self.admin.post("/devices/token", user_id="bram", device_id="lost")
        key = self.admin.post("/keys", name="Old key")
        self.kept["revoked_key"] = key["key"]
        token = invitations.create(self._owner, "Nobody", ["admin"])
        self._later = {
            "fact": next(fact["id"] for fact in self.agent.facts("bram") if fact["key"] == "employer"),
            "message": said["messages"][1]["id"],
            "device": self.admin.get("/devices", user_id="bram")["results"][0]["id"],
            "key": key["id"],
            "invitation": invitations.with_token(token).id,
        }

    def _count(self) -> None:
        minute = timezone.now().replace(second=0, microsecond=0)
        buckets = [1] + [0] * len(meter.BUCKETS)
        usage.record([meter.Sample(self.main.row.id, "write", minute, 1, 0, buckets)])
        for project in Project.objects.all():
            status.start_check(actors.system(project))
        work.drain()
        for name in ("summaries", "vectors", "audit", "audit_tally", "census", "ledger"):
            assert not sweeps.run(name).error
        work.drain()
