"""Embeds a query, unless it cannot be or may not be."""

import logging
from collections.abc import Sequence

import numpy as np

from memoryhub.core import noise
from memoryhub.core.classification import detect_in
from memoryhub.core.leaves import spliced
from memoryhub.core.people import Subject
from memoryhub.inference.embedding import Embedder, EmbedderUnavailable
from memoryhub.sensitivity.masking import FULL_MASK

NO_MODEL = "No embedding model is loaded, so only keywords were matched."
_KEPT_HOME = "The query touches a restricted topic and the embedder is remote, so only keywords were matched."
_DROWNED = "The policy's dp_epsilon leaves more noise than meaning in vectors, so only keywords were matched."
_log = logging.getLogger(__name__)


def embed(
    subject: Subject, embedder: Embedder | None, meanings: Sequence[str], whole_text: str
) -> tuple[Sequence[np.ndarray | None], str | None]:
    """A vector for each of `meanings`, which are drawn from `whole_text`; or none, and the reason."""
    nothing = [None] * len(meanings)
    if embedder is None:
        return nothing, NO_MODEL
    if (subject.policy.vector_noise or 0) > noise.DROWNING:
        return nothing, _DROWNED
    if embedder.remote:
        policy = subject.policy
        found = detect_in(whole_text, policy)
        if any(policy.treatment(topic).level > 1 for topic in found.topics - set(subject.person.consents)):
            return nothing, _KEPT_HOME
        if found.spans:  # Out of its sentence a value may not be recognised, so only the whole is sent.
            masked = spliced(whole_text, ((span.start, span.end, FULL_MASK) for span in found.spans))
            meanings = [masked] * len(meanings)
    try:
        return list(subject.key.rotate(embedder.embed(meanings, query=True))), None
    except EmbedderUnavailable as error:
        _log.warning("A recall used keywords alone. %s", error)
        return nothing, f"{error} Only keywords were matched."
