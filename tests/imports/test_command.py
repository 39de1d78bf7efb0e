import io

import pytest
from django.core.management import CommandError, call_command

from memoryhub.imports import import_runs, writes
from memoryhub.imports.models import ImportChunk
from tests.imports.exports import as_json, chatgpt_chat


@pytest.fixture
def command(project, tmp_path):
    def run(content, *options):
        if content is not None:
            (tmp_path / "file").write_bytes(content)
        out, progress = io.StringIO(), io.StringIO()
        names = ["--project", project.name, "--user-id", "ida"]
        call_command("import", tmp_path / "file", *names, *options, stdout=out, stderr=progress)
        return out.getvalue(), progress.getvalue()

    return run


def test_the_command_shows_progress_and_lists_what_it_skipped(project, command):
    out, progress = command("My facts\n\nKEY;Value\ncity;杭州\npet;\n".encode("utf-16"))
    assert out.splitlines() == [
        "Skipped line 5: It has no value.",
        "Added 0 messages, 1 fact, 0 episodes. Already stored: 0. Skipped: 1.",
    ]
    assert "read as utf-16" in progress
    assert "2 of 2 records (100%)" in progress
    assert [fact["value"] for fact in project.agent.facts()] == ["杭州"]
    assert not ImportChunk.objects.exists()


def test_the_command_takes_an_encoding(project, command):
    command("key,value\ncity,Köln\n".encode("cp1252"), "--encoding", "cp1252")
    assert [fact["value"] for fact in project.agent.facts()] == ["Köln"]


def test_after_ctrl_c_the_same_command_carries_on(command, monkeypatch):
    content, store = (
        as_json([chatgpt_chat(f"c{n}", "Question", "Answer") for n in range(3)]),
        writes.store,
    )

    def store_until_interrupted(batch, some, *, first):
        store(batch, some, first=first)
        if first:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(import_runs, "BATCH", 2)
        patch.setattr(writes, "store", store_until_interrupted)
        command(content)
    out, progress = command(content)
    assert "Resuming after record 2" in progress
    assert "Added 6 messages, 0 facts, 0 episodes. Already stored: 0." in out


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), (b"Dear diary", "no format"), (b"key,value\ncity,\n", "No record of the file")],
)
def test_the_command_fails_when_nothing_can_be_imported(command, content, cause):
    with pytest.raises(CommandError, match=cause):
        command(content)
