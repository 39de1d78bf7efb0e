"""Does before the first request or job whatever would make that one slow."""

from contextlib import ExitStack, suppress
from zlib import crc32

import psycopg
from django import db
from django.urls import get_resolver
from django.utils import timezone

from memoryhub.core import vault
from memoryhub.core.traits import traits
from memoryhub.crypto.keystore import KeyStoreError
from memoryhub.errors import Unavailable
from memoryhub.facts.extraction import extract, implicit
from memoryhub.facts.extraction.grammar import grammar_for
from memoryhub.facts.extraction.own_words import own_words
from memoryhub.inference import embedding, essentials, reader
from memoryhub.language import LANGUAGES, topics
from memoryhub.language.cues import language_file, load_cues
from memoryhub.search.ranking import query
from memoryhub.search.ranking.corpus import Corpus
from memoryhub.sensitivity import detect

_CONNECTIONS = 3
# A server process loads what it needs to know of a table, and of its indexes, at the first query.
_BUSIEST_TABLES = """
    SELECT FROM memoryhub_memory, memoryhub_indexentry, memoryhub_person, memoryhub_auditevent LIMIT 0
"""


def routes() -> None:
    get_resolver().reverse_dict  # noqa: B018 (imports every view, and compiles every route)


def rules() -> None:
    """Each language's patterns and word lists are loaded at their first use."""
    for language in LANGUAGES:
        load_cues("statements", language)
    now = timezone.now()
    for text in _samples():
        detect(text)
        essentials.find(text)
        traits(text, speaker=None, said_at=now, hasher=_hash)
        query.parse(text, Corpus.of([], 1), now=now, hasher=_hash)
        topics.things(text)
        topics.leans(text)
        topics.constraint_strength(text)


def models() -> None:
    embedder, model = embedding.current(), reader.current()
    for text in _samples():
        if embedder and not embedder.remote:
            embedder.embed([text], query=True)
        if model:
            model.read(text)


def learning() -> None:
    for language in LANGUAGES:
        grammar_for(language).rules  # noqa: B018 (compiles them)
    for text in _samples():
        extract(text, timezone.now())
        implicit.notice(own_words(text))


def storage() -> None:
    """A store that is down is for `/readyz` to report."""
    with suppress(db.Error, psycopg.Error, Unavailable, KeyStoreError), ExitStack() as held:
        db.connection.ensure_connection()
        db.connection.close()
        vault.keyring()
        for _ in range(_CONNECTIONS):
            held.enter_context(db.connection.pool.connection()).execute(_BUSIEST_TABLES)  # type: ignore[attr-defined]


def _samples() -> list[str]:
    return [" ".join(language_file("everyday", language)["sentences"][:4]) for language in LANGUAGES]


def _hash(term: str) -> int:
    return crc32(term.encode())
