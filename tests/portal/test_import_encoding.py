import pytest

from support.fixtures.portal import visitor
from tests.imports.exports import upload


@pytest.mark.parametrize(("language", "line"), [("en", "Read as gbk"), ("zh-hans", "按 gbk 编码读取")])
def test_a_report_says_which_encoding_the_file_was_read_in(project, language, line):
    report = upload(project.agent, "key,value\ncity,杭州\n".encode("gbk"), encoding="gbk").json()
    assert line in visitor(project, language=language).read(f"/me/imports/{report['id']}")
