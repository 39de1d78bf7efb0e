"""A device that speaks the sync protocol, in as few lines as will do."""

from datetime import UTC, datetime, timedelta

import httpx

from support.fixtures.api import Caller


def ago(**span):
    return (datetime.now(UTC) - timedelta(**span)).isoformat()


def setting(**fields):
    return [{"op": "replace", "path": f"/{name}", "value": value} for name, value in fields.items()]


def edit(memory, patch, at=None):
    return {"id": memory["id"], "base_version": memory["version"], "edited_at": at or ago(), "patch": patch}


def as_device(project, device_id="laptop", *, issuer=None, user_id="ida", **fields):
    """A caller that holds a device token."""
    issuer = issuer or project.admin
    token = issuer.post("/devices/token", user_id=user_id, device_id=device_id, **fields)["token"]
    client = issuer.client
    headers = {"Authorization": f"Bearer {token}"}
    return Caller(httpx.Client(transport=client._transport, base_url=client.base_url, headers=headers), token)


class Replica:
    def __init__(self, caller, device_id="laptop", **query):
        self.caller, self.device_id, self.query = caller, device_id, {"user_id": "ida", **query}
        self.held, self.cursor = {}, ""

    def page(self):
        reply = self.caller.get("/sync", cursor=self.cursor, **self.query)
        for change in reply["changes"]:
            self.held[change["id"]] = change
            if change["deleted"]:
                del self.held[change["id"]]
        self.cursor = reply["cursor"]
        return reply

    def pull(self):
        changes, more = [], True
        while more:
            reply = self.page()
            changes, more = changes + reply["changes"], reply["more"]
        return changes

    def values(self):
        self.pull()
        return sorted(each["value"] for each in self.held.values() if each["kind"] == "fact")

    def push(self, **batch):
        return self.caller.post("/sync", user_id="ida", device_id=self.device_id, **batch)["results"]

    def edit(self, memory, patch, at=None, **batch):
        (result,) = self.push(edits=[edit(memory, patch, at)], **batch)
        return result
