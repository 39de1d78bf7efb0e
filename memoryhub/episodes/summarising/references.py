"""Makes a line understandable alone, by saying what its "it" or "the second one" means."""

import re
from collections.abc import Iterator

from memoryhub.core.outline import Item
from memoryhub.episodes.summarising import details, journeys, naming, searching
from memoryhub.episodes.summarising.dialogue import Phrase, Turn, aside, form, joined, tidy
from memoryhub.language.cues import language_file

_LOOK_BACK = 8
_SEPARATOR = re.compile(r",? or |, |; |、|，?还是|，?或者?|；|，也可以")
_NO_CONTENT = (
    "pointer",
    "filler",
    "decided",
    "accepts",
    "assent",
    "reversal",
    "commits",
    "books",
    "when",
    "changes",
    "introduces",
)


def content(phrase: Phrase) -> frozenset[str]:
    """The words that say what it is about, which dates, amounts and the wording of a choice do not."""
    bare = phrase.part(details.without(phrase, details.kinds(phrase)))
    return bare.words_besides(*_NO_CONTENT) or bare.words_besides("pointer", "filler", *_NO_CONTENT[3:])


def points_elsewhere(phrase: Phrase) -> bool:
    """Whether it has an "it" or a "that" with nothing before it to stand for."""
    pointer = phrase.says("pointer")
    if not pointer:
        return False
    before = phrase.part(phrase.text[: pointer.start()])
    return not (before.says("antecedent") and before.words_besides("action", *_NO_CONTENT))


def stands_alone(phrase: Phrase) -> bool:
    return bool(content(phrase)) and not points_elsewhere(phrase)


def choice(phrase: Phrase, sentence: Phrase) -> Item | None:
    """A line for something chosen or turned down. None if there is no telling what that was."""
    text, turn = tidy(phrase.text), phrase.turn
    if ordinal := phrase.says("ordinal"):
        return _with(phrase, _nth_option(turn, ordinal["ordinal"].lower(), phrase))
    if (label := phrase.says("label")) and (option := _labelled(turn, label[0])):
        return _with(phrase, option)
    if stands_alone(phrase):
        if searching.is_on(turn) and not searching.picks_a_result(phrase):
            return None
        answers = turn.prompt and turn.prompt.says("lists") and phrase.words <= turn.prompt.words
        is_bare = answers and len(content(phrase)) == 1 and not phrase.says_any("decided", "leaning")
        return _with(phrase, turn.prompt) if is_bare else Item(text, (turn.id,))
    if phrase.says("attribute") and searching.has_listings(turn):
        return None  # "That price is fine."
    if phrase.says("which_one"):
        matching = [each for each in _last_options(turn) if each.words & phrase.words]
        return _with(phrase, matching[0] if len(matching) == 1 else None)
    meant = _slot_offered(phrase) or _offered(sentence)
    if meant is None and not searching.is_on(turn):
        return _after_its_subject(phrase, sentence)
    if (
        meant
        and not content(phrase)
        and not details.kinds(phrase)
        and not phrase.says_any("books", "rejected")
    ):
        return _accepted(meant, sentence)
    return _with(phrase, meant)


def _after_its_subject(phrase: Phrase, sentence: Phrase) -> Item | None:
    """ "Ana is the better deal, we're booking her" needs its first clause, which is about an option."""
    text = sentence.text[: sentence.text.find(phrase.text) + len(phrase.text)]
    lead = sentence.part(text.removesuffix(phrase.text))
    is_option = any(content(lead) & each.words for each in sentence.turn.earlier(_LOOK_BACK))
    return Item(tidy(text), (sentence.turn.id,)) if is_option and stands_alone(lead) else None


def _accepted(meant: Phrase, sentence: Phrase) -> Item:
    line = form("accepted", sentence.language).format(tidy(meant.text).rstrip(".。?？!！"))
    return Item(line, tuple(dict.fromkeys((sentence.turn.id, meant.turn.id, *meant.also_from))))


def remark(phrase: Phrase, sentence: Phrase) -> Item | None:
    """A line for a to-do, a question or a pitfall. None if it leans on words that cannot be found."""
    turn = phrase.turn
    if stands_alone(phrase):
        return Item(tidy(phrase.text), (turn.id,))
    lead = sentence.part(sentence.text[: max(0, sentence.text.find(phrase.text))])
    place = turn.sentences.index(sentence)
    for earlier in (lead, *turn.sentences[max(0, place - 1) : place]):
        if stands_alone(earlier) and not earlier.says_any("small_talk", "pleasantry", "decided"):
            return Item(joined([earlier, phrase]), (turn.id,))
    told = [each for each in turn.before.sentences if content(each)] if turn.before else []
    told = told if any(each.says("antecedent") for each in told) else []
    if told and (len(told) == 1 or told[-1].says_any("question", "reminder")) and stands_alone(told[-1]):
        return _with(phrase, None if told[-1].says("offers_help") else told[-1])
    return None


def _with(phrase: Phrase, meant: Phrase | None) -> Item | None:
    if meant is None:
        return None
    return Item(
        aside(tidy(phrase.text), meant.text),
        tuple(dict.fromkeys((phrase.turn.id, meant.turn.id, *meant.also_from))),
    )


def _offered(sentence: Phrase) -> Phrase | None:
    """The one thing that is on the table: a step that was proposed, or else something with a name."""
    turn, before = sentence.turn, sentence.turn.before
    if not searching.is_on(turn) and before and not before.by_user:
        steps = [] if any(map(naming.names, before.sentences)) else list(_proposals(before))
        if steps:
            return steps[0] if len(steps) == 1 and not steps[0].says("lists") else None
    name = naming.in_focus(sentence)
    if name is None:
        return None
    is_fresh = name.turn is turn or (before and name.words <= before.words)
    if searching.is_on(turn) and not is_fresh:  # Results come and go, so only the one just named is meant.
        return None
    is_worded = sentence.says_any("decided", "leaning", "books", "rejected")
    if searching.is_on(turn) and not is_worded and turn.prompt and turn.prompt.says("offers_help"):
        return None  # "Anything else?" "That sounds good, thanks."
    if naming.is_number(name) and (journey := journeys.journey(name, sentence)):
        # A bare yes to a timetable settles nothing until it is booked.
        is_chosen = journey.route and sentence.says("decided")
        return name.part(journey.text, journey.sources) if is_chosen else None
    return naming.shown(name, list(naming.on_the_matter(sentence)))


def _slot_offered(choice: Phrase) -> Phrase | None:
    """The sentence that has just offered the day or the amount that is chosen."""
    before = choice.turn.before
    if not before or before.by_user or searching.has_listings(before):
        return None
    chosen = [value.lower() for kind in details.kinds(choice) for value in details.values(choice, kind)]
    offers = [each for each in before.sentences if each.says("lists") and content(each)]
    return next((each for each in offers if any(value in each.text.lower() for value in chosen)), None)


def _proposals(turn: Turn) -> Iterator[Phrase]:
    for sentence in turn.sentences:
        if (cue := sentence.says("proposal")) and not sentence.says_any("offers_help", "books"):
            step = sentence.part(sentence.text[cue.end() :].strip(" ,，"))
            if stands_alone(step):
                yield step


def _last_options(turn: Turn) -> list[Phrase]:
    return next(filter(None, map(_options_in, turn.earlier(_LOOK_BACK))), [])


def _nth_option(turn: Turn, ordinal: str, choice: Phrase) -> Phrase | None:
    index = language_file("episodes", choice.language)["ordinals"][ordinal]
    options = _last_options(turn)
    return options[index] if len(options) > max(1, index) and stands_alone(options[index]) else None


def _options_in(turn: Turn) -> list[Phrase]:
    marked = [each for each in turn.sentences if each.listed or each.says("label")]
    if len(marked) > 1:
        return marked
    if len(named := [name for each in turn.sentences for name in naming.names(each)]) > 1:
        return named
    listing = turn.says("lists")
    if not listing or listing.says("offers_help"):
        return []
    pieces = _SEPARATOR.split(re.split("[:：]", listing.text)[-1].rstrip(".。?？"))
    return [listing.part(piece) for piece in pieces if piece]


def _labelled(turn: Turn, label: str) -> Phrase | None:
    """Where "plan B" was first spelt out."""
    for earlier in reversed(list(turn.earlier(3 * _LOOK_BACK))):
        for sentence in earlier.sentences:
            marks = list(sentence.all("label"))
            for mark, end in zip(marks, [*(each.start() for each in marks[1:]), None], strict=False):
                described = sentence.part(tidy(sentence.text[mark.start() : end]))
                if _same(mark[0], label) and len(described.words_besides("label")) > 0:
                    return described
    return None


def _same(one: str, other: str) -> bool:
    return sorted(one.lower().replace(" ", "")) == sorted(other.lower().replace(" ", ""))
