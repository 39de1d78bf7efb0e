"""Loads the labelled sentences and pairs of benchmarks/data/reader, and varies them for training."""

import json
import random
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memoryhub.inference.reader.answers import GROUPS, TOPICS, Chances
from memoryhub.language import HAN

LABELS = Path(__file__).parents[1] / "data" / "reader"
DEVELOPMENT = ("en-persuasion", "zh-tencent-chat")
RELATIONS = "-=>xd"  # in the order of `Relation`
GIVEAWAYS = "-?!"  # in the order of `Giveaway`
UNKNOWN = -100  # an answer that PyTorch's losses pass over
_PAIRS_LEFT_OUT = 24
# A colon does not always open pasted text.
_LEAD_INS = {
    False: "fyi|Great news|my situation|Context|one more thing|Quick update|about me|Note|for the record"
    "|The problem|some background|Worth knowing|small thing|Bad news|where I'm at"
    "|Full disclosure|also|Life update",
    True: "好消息|我的情况|背景|补充一点|更新一下|先说明一下|顺便说一句|问题是|坏消息|交代下现状|备注|说个事",
}
_NOT_OWN = frozenset("XKAB")
_KEPT = frozenset("LEPI")
_CODES = "LEPICWFSZDRToj"  # in the order of `Chances`, after its first two
assert len(_CODES) + 2 == len(Chances._fields)


@dataclass(frozen=True)
class Line:
    text: str
    codes: frozenset[str]
    gap: str = " "  # what follows it in the message

    @property
    def answers(self) -> list[bool]:
        derived = [not self.codes & _NOT_OWN, bool(self.codes & _KEPT)]
        return derived + [code in self.codes for code in (*_CODES, *TOPICS)]

    @property
    def group(self) -> int | None:
        return next((place for place, name in enumerate(GROUPS) if f"@{name}" in self.codes), None)


@dataclass(frozen=True)
class Message:
    lines: tuple[Line, ...]
    previous: str = ""

    @property
    def codes(self) -> frozenset[str]:
        return frozenset().union(*(line.codes for line in self.lines))

    @property
    def is_chinese(self) -> bool:
        return bool(HAN.search(self.lines[0].text))

    def laid_out(self) -> tuple[str, dict[tuple[int, int], Line]]:
        text, places = "", {}
        for line in self.lines:
            places[len(text), len(text) + len(line.text)] = line
            text += line.text + line.gap
        return text, places


@dataclass(frozen=True)
class Pair:
    earlier: str
    later: str
    relation: int = UNKNOWN
    giveaway: int = UNKNOWN


def by_checksum(data: Path, name: str) -> dict[str, str]:
    """A record is found by its text's checksum, as another copy of a set may number them otherwise."""
    return {f"{zlib.crc32(text.encode()):08x}": text for text in _texts(data, name)}


def real(data: Path, name: str, folder: str = "real") -> list[Message]:
    texts = by_checksum(data, name)
    messages = []
    for row in (LABELS / folder / f"{name}.tsv").read_text().splitlines():
        _, record, *sentences = row.split("\t")
        if record not in texts:
            continue
        lines = []
        for span, *codes in map(str.split, sentences):
            start, end = map(int, span.split("-"))
            gap = "\n" if texts[record][end:].lstrip(" ").startswith("\n") else " "
            lines.append(Line(texts[record][start:end], frozenset(codes), gap))
        messages.append(Message(tuple(lines)))
    return messages


def real_for_training(data: Path) -> list[Message]:
    names = sorted(path.stem for path in (LABELS / "real").glob("*.tsv"))
    return [message for name in names if name not in DEVELOPMENT for message in real(data, name)]


def written() -> list[Message]:
    paths = sorted((LABELS / "written").glob("*.txt"))
    blocks = (block for path in paths for block in path.read_text().split("\n\n"))
    return [message for block in blocks if (message := _written_message(block)).lines]


def split_pairs(folder: str) -> tuple[list[Pair], list[Pair]]:
    """Those for training, and the last of each file, for development. Neighbours share statements."""
    training, development = [], []
    for path in sorted((LABELS / folder).glob("*.txt")):
        rows = (row.split("\t") for row in path.read_text().splitlines() if row)
        pairs = [_pair(folder, *row) for row in rows]
        training += pairs[:-_PAIRS_LEFT_OUT]
        development += pairs[-_PAIRS_LEFT_OUT:]
    return training, development


def _pair(folder: str, code: str, earlier: str, later: str) -> Pair:
    if folder == "carries":
        return Pair(earlier, later, giveaway=GIVEAWAYS.index(code))
    return Pair(earlier, later, RELATIONS.index(code))


def _written_message(block: str) -> Message:
    lines, previous = [], ""
    for codes, _, text in (row.partition("\t") for row in block.splitlines() if row):
        if codes == ">":
            previous = text
        elif said := text.replace("\\n", "\n").strip():
            gap = "\n" if text.endswith("\\n") else " "
            lines.append(Line(said, frozenset(codes.split()) - {"-"}, gap))
    return Message(tuple(lines), previous)


def _texts(data: Path, name: str) -> list[str]:
    if (path := data / "speech" / f"{name}.jsonl").exists():
        return [row["text"] for row in map(json.loads, path.read_text().splitlines())]
    sessions = (
        each for person in json.loads((data / f"{name}.json").read_text()) for each in person["sessions"]
    )
    return [turn["content"] for session in sessions for turn in session["messages"]]


class Variations:
    """Other forms of a message whose labels are still known, so that style does not give a label away."""

    def __init__(self, messages: Sequence[Message], chance: random.Random) -> None:
        self._chance = chance
        plain = [each for each in messages if not each.codes & (_NOT_OWN | set("SZFDR"))]
        self._plain = _by_language([each for each in plain if not each.previous and len(each.lines) <= 3])
        self._telling = _by_language([each for each in plain if each.codes & _KEPT and not each.previous])
        idle = (each for each in plain if not (each.codes or each.previous))
        self._remarks = _by_language([a for a in idle if len(a.lines[0].text) < 70 - 45 * a.is_chinese])
        self._turns = _by_language(
            [each for each in messages if len(each.previous) > 30 - 18 * each.is_chinese]
        )

    def of(self, message: Message) -> Message:
        chance, chinese = self._chance, message.is_chinese
        if "X" in message.codes and len(message.lines) > 1 and chance.random() < 0.25:
            message = self._with_other_paste(message)
        elif not message.codes & (_NOT_OWN | set("SZ")) and chance.random() < 0.12:
            pool = self._telling if message.codes & _KEPT else self._plain
            for other in chance.sample(pool[chinese], chance.choice((1, 1, 2))):
                message = replace(message, lines=message.lines + other.lines)
        if not message.codes & _NOT_OWN and chance.random() < 0.06:
            first, *rest = message.lines
            lead_in = chance.choice(_LEAD_INS[chinese].split("|")) + ("：" if chinese else ": ")
            message = replace(message, lines=(replace(first, text=lead_in + first.text), *rest))
        if not message.previous and not message.codes & set("DR") and chance.random() < 0.15:
            message = replace(message, previous=chance.choice(self._turns[chinese]).previous)
        if chance.random() < 0.25:
            message = replace(message, lines=tuple(replace(a, text=sloppy(a.text)) for a in message.lines))
        return message

    def of_statement(self, text: str) -> str:
        """One side of a pair. Real statements run on into remarks that tell nothing."""
        chance, chinese = self._chance, bool(HAN.search(text))
        if chance.random() < 0.15:
            remark = chance.choice(self._remarks[chinese]).lines[0].text
            joint = "，" if chinese else chance.choice((", and ", ", so ", " - ", ". "))
            text = text.rstrip(".。") + joint + remark
        return sloppy(text) if chance.random() < 0.2 else text

    def _with_other_paste(self, message: Message) -> Message:
        """What someone says of themselves is not theirs when it follows "translate this:"."""
        pasted = [place for place, line in enumerate(message.lines) if "X" in line.codes]
        if len(pasted) == len(message.lines):
            return message
        place = pasted[len(pasted) // 2]
        gap = message.lines[place].gap
        others = self._chance.choice(self._telling[message.is_chinese]).lines
        inserted = tuple(Line(line.text, frozenset("X"), gap) for line in others)
        return replace(message, lines=message.lines[:place] + inserted + message.lines[place + 1 :])


def sloppy(text: str) -> str:
    return re.sub("[，,]", " ", text.lower().replace("'", "")).rstrip(".。!！") or text


def _by_language(messages: Sequence[Message]) -> dict[bool, list[Message]]:
    return {chinese: [each for each in messages if each.is_chinese == chinese] for chinese in (False, True)}
