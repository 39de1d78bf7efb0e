"""What a reviewer decided holds through changes that leave the words alone."""

from uuid import UUID

import pytest

from memoryhub.core.models import Memory
from memoryhub.editing import review


def lowered(project, text):
    message_id = UUID(project.agent.say(text)["messages"][0]["id"])
    review.reclassify(project.staff("reviewer"), message_id, 1)
    return message_id


def standing(memory_id):
    row = Memory.objects.get(id=memory_id)
    return row.level, row.reviewed_at is not None


@pytest.mark.parametrize("text", ["The shop's line is 020 7946 0958.", "店里的电话是010-62345678。"])
def test_a_lowered_level_holds_until_there_is_something_new_to_judge(project, text):
    message_id = lowered(project, text)
    path = f"/messages/{message_id}"
    for change in ({"metadata": {"seen": 2, "by": "triage"}}, {"tags": ["shops"]}, {"agent_id": "clerk"}):
        project.agent.patch(path, **change)
        assert standing(message_id) == (1, True)
    project.agent.patch(path, metadata={"reply_to": "ida@example.com"})
    assert standing(message_id) == (2, False)

    review.reclassify(project.staff("reviewer"), message_id, 1)
    project.agent.patch(path, content=f"{text} OK")
    assert standing(message_id) == (2, False)


def test_stating_a_fact_again_cannot_slip_a_value_under_a_lowered_level(project):
    fact_id = UUID(project.admin.state("phone", "020 7946 0958")["id"])
    review.reclassify(project.staff("reviewer"), fact_id, 1)
    project.agent.patch(f"/facts/{fact_id}", metadata={"checked": True})
    project.agent.state("phone", "020 7946 0958", metadata={"by": "triage"})
    assert standing(fact_id) == (1, True)
    project.agent.state("phone", "020 7946 0958", metadata={"mail": "ida@example.com"})
    assert standing(fact_id) == (2, False)
