"""The few API calls that these tests make again and again."""

from memoryhub.runtime.local.processes import wait_until


def say(client, text, *, user_id="ida", session_id="main", wait=False):
    body = {"user_id": user_id, "session_id": session_id, "messages": [{"role": "user", "content": text}]}
    return client.post("/api/v1/messages", json={**body, "wait": wait})


def state(client, key, value, *, user_id="ida"):
    reply = client.post("/api/v1/facts", json={"user_id": user_id, "key": key, "value": value})
    return reply.raise_for_status().json()


def facts(client, user_id="ida"):
    reply = client.get("/api/v1/facts", params={"user_id": user_id}).raise_for_status()
    return {fact["key"]: fact["value"] for fact in reply.json()["results"]}


def recalled(client, query, *, user_id="ida", **options):
    body = {"user_id": user_id, "query": query, "kinds": ["message"], **options}
    reply = client.post("/api/v1/recall", json=body).raise_for_status()
    return [result["text"] for result in reply.json()["results"]]


def job_status(client, reply):
    return client.get(f"/api/v1/jobs/{reply.json()['job_id']}").json()["status"]


def eventually(condition):
    return wait_until(condition, seconds=60, every=0.2)  # Asking takes time from what is waited for.
