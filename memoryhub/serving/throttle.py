"""A limit on each key's requests in a minute, shared by every web process through Redis."""

import asyncio
import hashlib
import math
import time
from collections import Counter
from contextlib import suppress

import redis.asyncio as redis
from django.conf import settings

from memoryhub.errors import Throttled
from memoryhub.serving.protocol import Application, Receive, Scope, Send, header, refuse

_WINDOW_SECONDS = 60
_MAX_KEYS = 50_000


def redis_client() -> redis.Redis:
    return redis.Redis.from_url(settings.REDIS_URL, **settings.REDIS_TIMEOUTS)


class Allowance:
    """A process reserves requests from Redis a few at a time, so most requests make no trip there."""

    def __init__(self, limit: int, client: redis.Redis) -> None:
        self.limit = limit
        self._client = client
        self._batch = max(1, limit // 1000)
        self._window = 0
        self._in_hand: Counter[str] = Counter()
        self._reserved: Counter[str] = Counter()
        self._outage: asyncio.Task[None] | None = None

    async def take(self, key: str) -> int | None:
        """None if the request may go ahead, else the seconds to wait."""
        window, elapsed = divmod(time.time(), _WINDOW_SECONDS)
        if window != self._window or len(self._reserved) > _MAX_KEYS:
            self._window, self._in_hand, self._reserved = int(window), Counter(), Counter()
        if not self._in_hand[key] and self._reserved[key] < self.limit:
            await self._reserve(key)
        if not self._in_hand[key]:
            return math.ceil(_WINDOW_SECONDS - elapsed)
        self._in_hand[key] -= 1
        return None

    async def _reserve(self, key: str) -> None:
        in_hand, reserved = self._in_hand, self._reserved  # the window may turn while Redis answers
        total = await self._add_in_redis(key) or reserved[key] + self._batch
        in_hand[key] += max(0, min(self._batch, self.limit - total + self._batch))
        reserved[key] = max(reserved[key], total)

    async def _add_in_redis(self, key: str) -> int | None:
        """None while Redis is down: each process then holds a key to the limit by itself."""
        if self._outage and not self._outage.done():
            return None
        name = f"memoryhub:rate:{self._window}:{key}"
        try:
            pipeline = self._client.pipeline()
            pipeline.incrby(name, self._batch)
            pipeline.expire(name, 2 * _WINDOW_SECONDS)
            return (await pipeline.execute())[0]
        except (redis.RedisError, OSError):
            if self._outage is None or self._outage.done():
                self._outage = asyncio.create_task(self._until_redis_answers())
            return None

    async def _until_redis_answers(self) -> None:
        """In the background, so that no request waits on a Redis that hangs."""
        while True:
            await asyncio.sleep(1)
            with suppress(redis.RedisError, OSError):
                await self._client.ping()
                return


class Throttle:
    def __init__(self, application: Application) -> None:
        self._application = application
        self._allowance = Allowance(settings.RATE_LIMIT, redis_client())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        credentials = header(scope, b"authorization").decode("latin1").split()
        if self._allowance.limit and credentials:
            key = hashlib.blake2s(credentials[-1].encode(), digest_size=12).hexdigest()
            if wait := await self._allowance.take(key):
                message = f"This key may make {self._allowance.limit} requests a minute. Retry in {wait} s."
                return await refuse(scope, send, Throttled(message), retry_after=wait)
        return await self._application(scope, receive, send)
