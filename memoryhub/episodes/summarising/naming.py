"""Finds the names that a sentence puts forward, and the one that the talk is about.

Where a name ends is often a guess. A line then quotes the whole clause that has it.
"""

import re
from collections.abc import Container, Iterator, Sequence

from memoryhub.episodes.summarising import details
from memoryhub.episodes.summarising.dialogue import Phrase, quoted
from memoryhub.language.words import tagger_for

_LOOK_BACK = 12
_JUST_NOW = 4
_LONGEST = 48  # characters
_MODEL_NUMBER = re.compile(r"(?<![A-Za-z0-9])(?:[A-Za-z]{1,4}-?|[A-Z]{2} )\d{3,5}(?![A-Za-z0-9])")
_CAPITALISED = re.compile(r"(?!The )[A-Z][\w'’]+(?: (?:(?:and|&|of|by|from|-) )?[A-Z][\w'’]+)+")
_NEVER = re.compile(r"(?!)")
_BRACKETS = re.compile(r"[(（][^()（）]*[)）]")


def names(sentence: Phrase) -> list[Phrase]:
    """A name is known by its shape, or by its place: after "I suggest", or before "is a"."""
    reference = sentence.says("reference")
    numbers = _MODEL_NUMBER.findall(sentence.text[: reference.start() if reference else None])
    if numbers and (sentence.language.spaced or sentence.says("vehicle")):
        return [sentence.part(number) for number in dict.fromkeys(numbers)]
    by_user = sentence.turn.by_user
    for cue, is_sure in (("is_called", True), ("introduces", not by_user), ("mentions", False)):
        for lead in sentence.all(cue):
            if listed := list(_listed(sentence.part(sentence.text[lead.end() :]), is_sure)):
                return listed
    return [] if by_user else [name for clause in sentence.clauses() for name in _subjects(clause)]


def is_number(name: Phrase) -> bool:
    """Whether it is a model or route number, which does not say what kind of thing it names."""
    return bool(_MODEL_NUMBER.fullmatch(name.text))


def _subjects(clause: Phrase) -> list[Phrase]:
    verb = clause.says("predicate")
    subject = clause.part(clause.text[: verb.start() if verb else 0])
    opening = subject.says("opening")
    found = _listed(
        subject.part(subject.text[opening.end() if opening else 0 :]), bool(clause.says("defines"))
    )
    if clause.says("defines") or not clause.language.spaced:
        return list(found)
    # The capital that opens a sentence shows nothing.
    return [name for name in found if not (clause.text.startswith(name.text) and name.text[1:].islower())]


def leading(text: Phrase) -> Phrase:
    """The words that the text begins with, up to where a name would end."""
    return _first(text)[0]


def wanted(sentence: Phrase) -> Phrase | None:
    """The kind of thing that the person asks for anew: "hotel" in "I also need a hotel"."""
    for lead in sentence.all("wants") if sentence.turn.by_user else ():
        thing, _ = _first(sentence.part(sentence.text[lead.end() :]))
        if thing.words and not thing.says("attribute"):
            return thing
        if share := thing.says("share_of"):  # "a ferry ticket", where no ferry was spoken of
            thing = thing.part(thing.text[: share.start()])
            if thing.words and not any(thing.words & each.words for each in sentence.turn.earlier(_JUST_NOW)):
                return thing
    return None


def on_the_matter(sentence: Phrase) -> Iterator[Phrase]:
    """It and the sentences before it, nearest first, back to where the talk turned to this matter."""
    own = sentence.turn.sentences
    before = (each for turn in sentence.turn.earlier(_LOOK_BACK) for each in reversed(turn.sentences))
    for each in (*reversed(own[: own.index(sentence) + 1]), *before):
        if not each.turn.by_user and each.says("confirms"):
            return
        yield each
        if wanted(each) and not (each is sentence and each.says("pointer")):
            return


def in_focus(sentence: Phrase) -> Phrase | None:
    """The name that "it" would mean here. None if several were offered and the person named none."""
    said: set[str] = set()
    for each in on_the_matter(sentence):
        if each.turn.by_user:
            offered = names(each)
            said |= each.words
        else:
            offered = _offered_in(each)
            if not offered and each.says("introduces") and not each.says("pointer"):
                return None  # Something was put forward, and its name was not made out.
        if len(offered) > 1:
            shared = frozenset.intersection(*(name.words for name in offered))
            offered = [name for name in offered if (name.words - shared) & said]
            return offered[0] if len(offered) == 1 else None
        if offered:
            return offered[0]
    return None


def shown(name: Phrase, talk: Sequence[Phrase]) -> Phrase:
    """The whole name if its ends are plain, or else the assistant's words on it. `talk` is nearest first."""
    name = _in_full(name, talk)
    clauses = (clause for each in reversed(talk) if not each.turn.by_user for clause in each.clauses())
    about = [
        each
        for each in clauses
        if _is_only_about(each, name) and not each.says("fails") and not details.kinds(each)
    ]
    if not about or (not is_number(name) and _is_set_off(name, about)):
        return name
    best = max(about, key=lambda each: (each.says_any("introduces", "defines"), each.turn is name.turn))
    return best.part(quoted(best))


def _in_full(name: Phrase, talk: Sequence[Phrase]) -> Phrase:
    """People shorten a name once it has been said: "Rosa's" for "Rosa's Bed and Breakfast"."""
    if not name.language.spaced:
        return name
    short = name.text.lower()
    for sentence in talk:
        for written in _CAPITALISED.findall(sentence.text):
            is_longer = written.lower().startswith(f"{short} ") or written.lower().endswith(f" - {short}")
            if is_longer and _adds_to(short, written) and not sentence.part(written).says("attribute"):
                return sentence.part(written)
        for other in names(sentence):
            if f" {short} " in f" {other.text.lower()} " and _adds_to(short, other.text):
                return other
    return name


def _adds_to(short: str, written: str) -> bool:
    """In "Old Mill and Casa Verde", what follows the first name is a second one."""
    return len(written) > len(short) and not written.lower().startswith(f"{short} and ")


def _is_only_about(clause: Phrase, name: Phrase) -> bool:
    before, found, after = " ".join(clause.text.lower().split()).partition(name.text.lower())
    is_listed = clause.part(before).says("after_another") or clause.part(after).says("before_another")
    # With no capitals to go by, "and" may be a part of the name.
    is_unmarked = name.text.islower() and clause.turn is name.turn and len(names(clause)) == 1
    return bool(found) and (not is_listed or is_unmarked)


def _is_set_off(name: Phrase, clauses: Sequence[Phrase]) -> bool:
    """Whether capitals, or the word after it, show where it ends."""
    words = name.text.split()
    after = [
        each.part(re.split(re.escape(name.text), each.text, flags=re.IGNORECASE)[-1]) for each in clauses
    ]
    if any(re.match(r"\s+[A-Z]", each.text) for each in after):
        return False
    is_capitalised = words[0][0].isupper() and words[-1][0].isupper()
    is_closed = name.language.spaced and not any(each.says("may_go_on") for each in after)
    return is_closed or is_capitalised


def _offered_in(sentence: Phrase) -> list[Phrase]:
    """Of several names in a turn, one that is recommended stands out."""
    own = names(sentence)
    if not own or sentence.says("proposal"):
        return own
    others = (name for each in sentence.turn.sentences for name in names(each))
    return [*own, *(name for name in others if not any(name.words & each.words for each in own))]


def _listed(text: Phrase, is_sure: bool) -> Iterator[Phrase]:
    while True:
        name, rest = _first(text)
        if not _is_name(name, is_sure):
            return
        yield name
        joint = rest.says("and_another")
        if not joint:
            return
        text, is_sure = rest.part(rest.text[joint.end() :]), False


def _first(text: Phrase) -> tuple[Phrase, Phrase]:
    """The phrase that the text begins with, and the rest. Nothing inside brackets ends it."""
    whole = text.text.lstrip(" ,:：")
    article = text.part(whole).says("article")
    whole = whole[article.end() if article else 0 :]
    masked = text.part(_BRACKETS.sub(lambda found: "_" * len(found[0]), whole))
    edges = _word_edges(masked)
    ends = [*(end.start() for end in masked.all("name_ends") if end.start() in edges), len(whole)]
    at = ends[0]
    more = text.part(whole[at:]).says("name_goes_on")
    if more and " " in whole[:at] and whole[: at + more.end()].rstrip(".") in (whole[:end] for end in ends):
        last = whole[: at + more.end()].split()[-1]
        if last.istitle() == whole[:at].split()[-1].istitle() and not text.part(last).says("not_a_name"):
            at += more.end()  # "Harbour Bar and Grill" is one name.
    return text.part(" ".join(whole[:at].split()).strip("\"'“” ")), text.part(whole[at:])


def _word_edges(text: Phrase) -> Container[int]:
    """Where a name may end. In text without spaces, a cue can also turn up inside a word."""
    if text.language.spaced:
        return range(len(text.text))
    words = tagger_for(text.language).cut(text.text, 0, len(text.text), _NEVER)
    return {edge for word in words for edge in word}


def _is_name(name: Phrase, is_sure: bool) -> bool:
    if not name.words or not 1 < len(name.text) <= _LONGEST or details.kinds(name):
        return False
    if name.says_any("attribute", "not_a_name"):
        return False
    return is_sure or not name.language.spaced or name.text[0].isupper()
