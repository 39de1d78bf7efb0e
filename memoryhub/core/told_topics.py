"""The restricted topics that the learned reader finds in a memory, and the sentences that disclose them.

What it finds is kept in the body, so a text is read once however often it is classified.
"""

import hashlib
from collections.abc import Iterable

from memoryhub import shapes
from memoryhub.core.bodies import Body, FactBody
from memoryhub.core.leaves import Fields
from memoryhub.inference import essentials, reader
from memoryhub.inference.reader import Judged, passages
from memoryhub.inference.reader.answers import TOPICS
from memoryhub.language import language_of, sentences
from memoryhub.language.cues import load_cues
from memoryhub.sensitivity import detect

DISCLOSES = 0.6  # the reader's chance from which a sentence is restricted
DISCLOSES_IN_PART = 0.2  # and from which a piece of such a sentence is
_WITH_NO_SUBJECT = 0.9
_FAINT = 0.03
_UNRELATED = 0.015  # below which a sentence of a restricted turn is about something else
_WARNS = 0.5
_MOST_OF_A_REPLY = 400  # characters
# An identifier is masked by itself. It does not say where the person is, or how much money they have.
_MISTAKEN_FOR = {
    "whereabouts": {"address", "phone", "email", "ip", "plate"},
    "finances": {"card", "iban", "bank_account"},
    "biometrics": {"password", "api_key", "possible_secret", "national_id", "passport"},
}


def topics_in(text: str, least: float = DISCLOSES) -> set[str]:
    """Of a text that is not stored."""
    model = reader.current()
    return {topic for each in (model.read(text) if model else ()) for topic in _topics_of(text, each, least)}


def read(body: Body, previous: str = "") -> None:
    """Read the body's words, unless that is done. `previous` is the other side's turn before them."""
    words, model = _words(body), reader.current()
    if body.told.get("of") == _digest(words):
        return
    if model is None:  # The offsets no longer hold, and nothing shows that the topics are gone.
        body.topics = sorted({*body.topics, *(topic for topic, _, _ in body.told.get("found", ()))})
        body.told = {}
        return
    judged = model.read(words, previous)
    found = [(topic, each.start, each.end) for each in judged for topic in _topics_of(words, each)]
    body.told = {"of": _digest(words), "found": found}
    near_misses = [
        chance for each in judged for chance in each.topics.values() if _FAINT <= chance < DISCLOSES
    ]
    if near_misses:
        body.told["unsure"] = round(100 * float(max(near_misses)))
    if body.fields.get("role") == "user":
        body.told["scores"] = model.packed(words, previous)  # for the job that learns from it
        body.told["faint"] = [name for name in TOPICS if any(a.topics[name] >= _FAINT for a in judged)]


def read_ahead(message: Fields, previous: str | None) -> None:
    """Have the reader ready for `read`. `previous` is None if it is not known yet."""
    words, model = _words(Body(message)), reader.current()
    may_need_previous = message["role"] == "user" and passages.is_short(words)
    if model and (previous is not None or not may_need_previous):
        model.read(words, previous or "")


def unsure(body: Body) -> int:
    """In percent, the highest chance of a topic that was too low to restrict a sentence."""
    return body.told.get("unsure", 0)


def pass_over(body: Body) -> None:
    """For words that were read where they were said."""
    body.told = {"of": _digest(_words(body)), "found": []}


def sentences_of(body: Body) -> dict[str, list[str]]:
    """For each topic, the sentences that disclose it. A body that was never read has none."""
    if not body.told:
        return {}
    read(body)
    found: dict[str, list[str]] = {}
    for topic, start, end in body.told.get("found", ()):
        found.setdefault(topic, []).append(_words(body)[start:end])
    return found


def is_aside(body: Body, quote: str, topics: Iterable[str]) -> bool:
    """Whether the reader is sure that these words of a user's turn do not go on about any of its topics."""
    words = _words(body)
    start = words.find(quote)
    if start < 0 or body.told.get("of") != _digest(words) or "scores" not in body.told:
        return False
    judged = reader.unpacked(body.told["scores"])
    quoted = [each for each in judged if each.start < start + len(quote) and start < each.end]
    return bool(quoted) and all(a.topics.get(topic, 1) < _UNRELATED for a in quoted for topic in topics)


def may_touch(body: Body, topics: Iterable[str]) -> bool:
    """False if the reader has seen no trace of these in a user's turn."""
    return any(topic not in TOPICS or topic in body.told.get("faint", TOPICS) for topic in topics)


def _topics_of(text: str, judged: Judged, least: float = DISCLOSES) -> set[str]:
    topics = {topic for topic, chance in judged.topics.items() if chance >= least}
    sentence = text[judged.start : judged.end]
    if "health" in topics and _warns(sentence, judged):
        topics.remove("health")
    if "finances" in topics and _only_looks_like_money(sentence, judged):
        topics.remove("finances")
    if topics & _MISTAKEN_FOR.keys():
        masked = {span.type for span in detect(sentence).spans}
        topics -= {topic for topic, identifiers in _MISTAKEN_FOR.items() if masked & identifiers}
    return topics


def _only_looks_like_money(sentence: str, judged: Judged) -> bool:
    """The reader is misled by a boiler that "broke", and by a sum that is said of nobody."""
    cues = load_cues("statements", language_of(sentence))
    if cues["breaks_down"].search(sentence) and not cues["money"].search(sentence):
        return True
    return judged.topics["finances"] < _WITH_NO_SUBJECT and not cues["myself"].search(sentence)


def _warns(sentence: str, judged: Judged) -> bool:
    """An allergy or a drug to avoid is not restricted, since an agent that cannot recall it does harm."""
    essential = essentials.find(sentence)
    return judged.chances.warning >= _WARNS or (essential is not None and essential[0] == "warning")


def _words(body: Body) -> str:
    """An episode takes its topics from its turns, and a tool's output is left to the rules."""
    fields = body.fields
    if "role" in fields:
        said = "" if shapes.role_of(fields) == "tool" else shapes.words(fields.get("content"))
        return said if fields["role"] == "user" else _of_the_person(said)
    if "headings" in fields:
        return fields["text"] if fields.get("personal") else ""
    if "value" in fields and "key" in fields:
        fact = FactBody.of(fields)
        is_sentence = fact.wording or fact.clause or fact.key == "note"
        return fact.words if is_sentence else fact.sentence(fact.language, "third")
    return ""


def _of_the_person(reply: str) -> str:
    """Replies are most of what a chat holds, so only their first sentences about the person are read."""
    about_them = load_cues("statements", language_of(reply))["the_person"]
    spoken = (reply[start:end] for start, end in sentences(reply))
    return "\n".join(filter(about_them.search, spoken))[:_MOST_OF_A_REPLY]


def _digest(words: str) -> str:
    return hashlib.blake2b(words.encode(errors="replace"), digest_size=8).hexdigest()
