from django.db import connection
from django.test.utils import CaptureQueriesContext

from memoryhub.core.models import AuditEvent, Memory, Session
from support.fixtures.portal import visitor


def grow(project, numbers):
    """More of everything that a page lists."""
    agent = project.agent
    for number in numbers:
        agent.say(
            f"Help me plan trip {number}. I live in Ghent. I need to pack bag {number}.",
            session_id=f"s{number}",
        )
        agent.close(session_id=f"s{number}")
        agent.say(f"Note {number}", session_id="s0", wait=False)
        agent.state("editor", f"editor {number}", context=f"project {number}")
        agent.state("editor", "vi", context=f"project {number}", origin="inferred")
        agent.state("city", f"Town {number}")
        agent.facts()


def counts(project, ida):
    rows = Memory.objects.filter(project=project.row)
    session = Session.objects.filter(person__project=project.row).earliest("created_at")
    event = AuditEvent.objects.filter(project=project.row, action="read", actor_kind="key").latest("id")
    pages = {
        name: f"/me/{name}"
        for name in ("", "check", "timeline", "conversations", "activity", "controls", "erase")
    }
    pages |= {"conversation": f"/me/conversations/{session.id}", "event": f"/me/activity/{event.id}"}
    pages |= {
        kind: f"/me/memories/{rows.filter(kind=kind).latest('created_at').id}"
        for kind in ("fact", "episode", "message")
    }
    pages["forget"] = pages["fact"] + "/forget"
    found = {}
    for name, path in pages.items():
        with CaptureQueriesContext(connection) as queries:
            ida.read(path)
        found[name] = len(queries)
    with CaptureQueriesContext(connection) as queries:
        assert "pack bag" in ida.post("/me/", {"q": "pack bag"}).text
    return found | {"search": len(queries)}


def test_no_page_makes_more_queries_as_the_memory_grows(project):
    ida = visitor(project)
    grow(project, range(2))
    few = counts(project, ida)
    grow(project, range(2, 12))
    many = counts(project, ida)
    assert {name: (few[name], count) for name, count in many.items() if count > few[name]} == {}
