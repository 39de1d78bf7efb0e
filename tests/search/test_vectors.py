import numpy as np

from memoryhub.core import indexing, people
from memoryhub.core.models import IndexEntry, Job
from memoryhub.inference import embedding
from memoryhub.inference.parallel import MANY
from memoryhub.search import vectors
from memoryhub.search.ranking.corpus import VECTOR


def test_a_message_that_changes_while_its_job_embeds_keeps_no_vector_of_its_old_words(project):
    embedding.prepare()
    said = [f"Row {number} of the allotment needs weeding before the frost." for number in range(MANY)]
    added = project.agent.say(*({"role": "assistant", "content": text} for text in said), wait=False)
    ids, job = [each["id"] for each in added["messages"]], Job.objects.get(id=added["job_id"])

    said[0] = "温室的玻璃需要在冬天之前换掉。"
    with vectors.made_meanwhile(job):
        project.agent.client.patch(f"/api/v1/messages/{ids[0]}", json={"content": said[0]}).raise_for_status()
    assert str(IndexEntry.objects.get(embedder=indexing.AWAITING).memory_id) == ids[0]

    vectors.embed_written(job)
    key = people.get_or_404(project.system(), "ida").key
    for memory_id, expected in zip(ids, key.rotate(embedding.current().embed(said)), strict=True):
        entry = IndexEntry.objects.get(memory_id=memory_id)
        stored = np.frombuffer(key.unseal(entry.sealed_vector, "index.vectors", entry.memory_id), VECTOR)
        assert np.allclose(stored, expected, atol=1e-3)
