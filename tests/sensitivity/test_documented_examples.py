import json
import re
from pathlib import Path

import pytest

from memoryhub.core.policy import Policy
from memoryhub.sensitivity import detect

PAGE = (Path(__file__).parents[2] / "docs" / "detection.md").read_text(encoding="utf-8")
TOPIC_ROWS = re.findall(
    r"^\| `(\w+)` \| (.+) \| (.+) \|$", PAGE.partition("## Topics")[2].partition("\n## ")[0], re.M
)


def test_the_page_shows_all_ten_topics():
    assert len(TOPIC_ROWS) == 10


@pytest.mark.parametrize(("topic", "restricted", "ordinary"), TOPIC_ROWS)
def test_the_pages_examples_of_a_topic_hold(topic, restricted, ordinary):
    assert detect(restricted).topics == {topic}
    assert detect(ordinary).topics == set()


def test_the_pages_policy_finds_a_projects_own_values():
    policy = Policy.model_validate(json.loads(re.search(r"```json\n(.*?)```", PAGE, re.S)[1]))
    spans = detect("EMP-12345负责猎鹰计划", custom=policy.custom_rules).spans
    assert [span.type for span in spans] == ["staff_id", "codename"]
