"""Prints which of MemoryHub's Redis clients get an answer from REDIS_URL."""

import asyncio
import json
from importlib import import_module

import django
from channels.layers import get_channel_layer
from django.core.cache import cache
from kombu.exceptions import KombuError
from redis import RedisError

from memoryhub.celery import app
from memoryhub.serving import throttle

CLIENTS = {
    "celery": lambda: app.send_task("memoryhub.tasks.sweep.audit"),
    "cache": lambda: cache.get("anything"),
    "channels": lambda: asyncio.run(get_channel_layer().group_send("anyone", {"type": "changed"})),
    "health": lambda: import_module("memoryhub.serving.health").redis_client().ping(),
    "throttle": lambda: asyncio.run(throttle.redis_client().ping()),
}


def outcome(call):
    try:
        call()
    except (RedisError, KombuError) as error:
        return str(error)
    return "answered"


if __name__ == "__main__":
    django.setup()
    print(json.dumps({name: outcome(call) for name, call in CLIENTS.items()}))
