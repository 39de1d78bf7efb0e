"""What a turn is about, whether it refers to earlier turns, and whether it sets a lasting constraint."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from memoryhub.language import HAN, LANGUAGES, language_of, sentences
from memoryhub.language.cues import load_cues
from memoryhub.language.terms import terms

LOOK_BACK = 12  # turns in which a reference may find its thing
MAX_THINGS = 5
_READ = 2000  # characters of a turn that say what it is about

_WORD = re.compile(r"[A-Za-z0-9\u00c0-\u024f]+(?:['’.-][A-Za-z0-9]+)*")
_HAN_RUN = re.compile(f"{HAN.pattern}+")


def _listed(name: str, *, spaced: bool) -> list[str]:
    """A word list of all the languages with spaces, or of all those without."""
    lists = (each.data("topics")["words"][name] for each in LANGUAGES if each.spaced == spaced)
    return " ".join(lists).split()


_SPACED = {
    name: frozenset(_listed(name, spaced=True))
    for name in ("grammar", "verbs", "times", "modifiers", "determiners")
}
_UNSPACED_GRAMMAR = re.compile("|".join(sorted(_listed("grammar", spaced=False), key=len, reverse=True)))
_KEPT_WHOLE = re.compile(f"({'|'.join(_listed('whole', spaced=False))})")


def says(cue: str, text: str) -> re.Match[str] | None:
    """Where the text has a cue, in its own language."""
    return load_cues("topics", language_of(text))[cue].search(text)


def keywords(text: str) -> frozenset[str]:
    """Stems of English content words, and pairs of Chinese characters outside grammar words."""
    folded = unicodedata.normalize("NFKC", text[:_READ])
    words = terms(" ".join(word for word in _WORD.findall(folded) if _bare(word) not in _SPACED["grammar"]))
    pairs = [run[i : i + 2] for run in _unspaced_phrases(folded) for i in range(max(1, len(run) - 1))]
    return frozenset([*words, *pairs])


def things(text: str) -> list[str]:
    """The things that a text names, in order."""
    sample = text[:_READ]
    if language_of(sample).spaced:
        return list(_spaced_things(sample))
    return [*_names(sample), *(run for run in _unspaced_phrases(sample) if 1 < len(run) <= 12)]


def leans(query: str) -> bool:
    """Whether a query cannot be understood without the turns before it."""
    if found := says("pronoun", _without("empty_pronoun", query)):
        before = query[: found.start()]
        if says("person", found[0]) and (_names(before) or says("introduces", before)):
            return False  # The query itself says who "she" is.
        return not _has_antecedent(before)
    has_subject = says("own_subject", query) or _names(query)
    return bool(says("ellipsis", query)) and len(keywords(query)) <= 4 and not has_subject


def expand(query: str, recent: Sequence[tuple[str, str]]) -> str:
    """The query with the things under discussion added, if it refers to them.

    `recent` holds the role and text of the session's last turns, oldest first.
    """
    if not leans(query):
        return query
    earlier = [(role, text) for role, text in recent[-LOOK_BACK:] if text.strip() != query.strip()]
    named = [thing for thing in dict.fromkeys(_under_discussion(earlier)) if thing not in query]
    return " ".join([query, *named[:MAX_THINGS]])


def resumes(query: str) -> bool:
    """Whether the person asks to pick up earlier work: "let's go on with that plan"."""
    return bool(says("resume", query[:_READ]))


def resumed_topic(query: str) -> frozenset[str]:
    """What a request to resume says about which work it means; empty for "where were we?"."""
    rest = keywords(_without("resume_filler", _without("resume", query[:_READ])))
    return frozenset(word for word in rest if len(word) > 1)


def constraint_strength(text: str) -> int:
    """2 for a limit, ban, deadline or standing instruction; 1 for a circumstance or taste; else 0."""
    sample = text[:_READ]
    statements = [part for part in (sample[a:b] for a, b in sentences(sample)) if not says("question", part)]
    stated = _without("idiom", " ".join(statements))
    if says("constraint", stated) or says("limit", sample):
        return 2
    return 1 if says("circumstance", stated) else 0


def _under_discussion(turns: Sequence[tuple[str, str]]) -> list[str]:
    """Walks back to the turn in which the person last named something themselves."""
    offered: list[str] = []
    asides: list[str] = []
    for role, text in reversed(turns):
        if role == "assistant":
            offered += _names(text[:_READ])[:2]
            asides += things(text)[:2]
        elif role == "user" and (named := _introduced(text[:_READ])):
            return [*named[:3], *offered, *named[3:]]
    return [*offered, *asides]


def _introduced(text: str) -> list[str]:
    """In "It is slow. And it eats the paper", nothing new comes under discussion."""
    named: list[str] = []
    for start, end in sentences(text):
        sentence = text[start:end]
        refers_back = says("pronoun", sentence) and leans(sentence)
        if not refers_back and not says("follow_up", sentence):
            named += things(sentence)
    return named


def _has_antecedent(before: str) -> bool:
    """Whether an earlier clause of the query names the thing itself."""
    clause = re.match(r".*(?:[,.;?!，。；？！]| (?:and|but|if|when|because) )", before, re.DOTALL)
    return bool(clause and says("introduces", clause[0]) and things(clause[0]))


def _spaced_things(text: str) -> Iterator[str]:
    phrases = [phrase for clause in re.split(r"[,;:!?()\n]|\.\s", text) for phrase in _noun_phrases(clause)]
    named = [name for name in _names(text) if not any(name in phrase for phrase in phrases)]
    if phrases or named:
        yield from (*phrases, *named)
    else:
        yield from (word for word in _WORD.findall(text) if _may_be_noun(word))


def _noun_phrases(clause: str) -> Iterator[str]:
    phrase: list[str] | None = None
    for word in [*_WORD.findall(clause), "the"]:
        is_verb = bool(phrase) and word.islower() and word.endswith(("ed", "ly"))
        if phrase is not None and len(phrase) < 5 and _may_be_noun(word) and not is_verb:
            phrase.append(word)
        elif phrase or _bare(word) not in _SPACED["modifiers"]:
            if phrase:
                yield " ".join(phrase)
            phrase = [] if _bare(word) in _SPACED["determiners"] else None


def _may_be_noun(word: str) -> bool:
    return not any(_bare(word) in _SPACED[kind] for kind in ("grammar", "verbs", "times", "modifiers"))


def _names(text: str) -> list[str]:
    """Capitalised words inside a sentence, and model numbers."""
    found = re.finditer(r"(?<![A-Za-z0-9])[a-z]?[A-Z][A-Za-z0-9-]+(?: [A-Z0-9][A-Za-z0-9-]*){0,3}", text)
    return [name[0] for name in found if _may_be_noun(name[0].split()[0]) and not _only_opens(name)]


def _only_opens(name: re.Match[str]) -> bool:
    before = name.string[: name.start()].rstrip()
    return name[0].istitle() and name[0].isalpha() and before[-1:] in ".!?:" and name.string.isascii()


def _unspaced_phrases(text: str) -> list[str]:
    """What is left between grammar words. A few words hold a grammar character, and are kept whole."""
    if any(language.only_lends_script(text) for language in LANGUAGES):
        return _HAN_RUN.findall(text)
    pieces = _KEPT_WHOLE.split(text)
    pieces[::2] = [_UNSPACED_GRAMMAR.sub(" ", piece) for piece in pieces[::2]]
    return _HAN_RUN.findall("".join(pieces))


def _without(cue: str, text: str) -> str:
    for language in LANGUAGES:
        text = load_cues("topics", language)[cue].sub(lambda found: " " * len(found[0]), text)
    return text


def _bare(word: str) -> str:
    return word.lower().replace("’", "'").removesuffix("'s")
