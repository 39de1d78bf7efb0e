import pytest

from memoryhub.core.models import IndexEntry, Job
from memoryhub.inference import embedding
from memoryhub.inference.embedding import Embedder
from memoryhub.worker import sweeps, work

BEES, BOILER = "I keep bees on the roof", "The boiler broke again today"


def best(project, query):
    """The first result, and its cosine: None when no vector of it was compared."""
    first = project.agent.recall(query, kinds=["message"], explain=True)[0]
    return first["text"], first["explanation"]["cosine"]


def catch_up():
    assert sweeps.run("vectors").error == ""
    work.drain()


def test_memories_stay_findable_through_changes_of_embedder(project, transactional_db, request, monkeypatch):
    project.agent.say(BEES)
    assert best(project, BEES) == (BEES, pytest.approx(1, abs=0.01))
    request.getfixturevalue("embedding_endpoint")
    for model in ("another-dimension", "the-same-dimension-again"):
        monkeypatch.setenv("MEMORYHUB_EMBEDDING_MODEL", model)
        embedding.prepare()
        assert project.agent.say(f"Trying {model} now")["job_status"] == "done"
        assert best(project, f"Trying {model} now")[1] == pytest.approx(1, abs=0.01)
        assert best(project, BEES) == (BEES, None)
        catch_up()
        assert best(project, BEES) == (BEES, pytest.approx(1, abs=0.01))
        assert set(IndexEntry.objects.values_list("embedder", flat=True)) == {embedding.current().id}


def test_without_a_model_recall_says_so_and_the_backlog_is_embedded_when_it_arrives(
    project, embedding_endpoint
):
    assert project.agent.say(BEES, BOILER)["job_status"] == "done"
    for user_id in ("ida", "nobody"):
        reply = project.agent.post("/recall", user_id=user_id, query="bees")
        assert reply["mode"] == "keywords" and "No embedding model" in reply["notice"]
    assert best(project, "Where do I keep bees?") == (BEES, None)
    assert sweeps.run("embedding_model").counts == {"ready": 1}
    catch_up()
    assert best(project, BEES) == (BEES, pytest.approx(1, abs=0.01))


def test_a_failing_endpoint_leaves_keywords_working_and_a_job_that_names_the_cause(
    project, embedding_endpoint
):
    embedding.prepare()
    embedding_endpoint.fault = (503, {})
    project.agent.say(BEES, BOILER)
    assert "503" in project.agent.post("/recall", user_id="ida", query="bees")["notice"]
    assert best(project, "bees") == (BEES, None)
    work.drain()
    assert "503" in Job.objects.get(kind="embed").error


def test_text_edited_while_it_is_being_embedded_keeps_no_vector_of_the_old_text(project, monkeypatch):
    message_id = project.agent.say(BEES, wait=False)["messages"][0]["id"]
    real = Embedder.embed

    def edit_meanwhile(self, texts, **options):
        monkeypatch.setattr(Embedder, "embed", real)
        project.agent.patch(f"/messages/{message_id}", content=BOILER)
        return real(self, texts, **options)

    monkeypatch.setattr(Embedder, "embed", edit_meanwhile)
    work.drain()
    assert best(project, BOILER) == (BOILER, pytest.approx(1, abs=0.01))


def test_an_edit_that_leaves_the_text_alone_keeps_the_vector(project):
    message_id = project.agent.say(BEES)["messages"][0]["id"]
    project.agent.patch(f"/messages/{message_id}", metadata={"seen": True})
    assert best(project, BEES)[1] is not None


def test_entries_of_an_older_format_are_made_again(project):
    project.agent.say(BEES)
    IndexEntry.objects.update(format=0, terms=b"", traits=b"older")
    catch_up()
    assert best(project, "bees")[0] == BEES
