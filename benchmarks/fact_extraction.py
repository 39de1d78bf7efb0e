"""Precision and recall of the keys that are learnt with no LLM, on labelled messages.

A fact is right when a label has the same person, a key of the same family, and a value that holds the
fact's value or is held in it. Retractions and unasked notes are not scored.
"""

import argparse
import json
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from memoryhub.core.catalogue import normalise_about, normalise_key
from memoryhub.facts.extraction import Statement, extract
from memoryhub.inference import reader

NOW = datetime(2026, 3, 11, 12, tzinfo=UTC)

# The labels were written without sight of the catalogue, so they name and divide keys in their own way.
FAMILIES = [
    "name nickname",
    "occupation employment_status department role job",
    "employer company_name company business",
    "industry business product_category",
    "team_size company_size",
    "city country neighborhood work_location location",
    "hometown nationality birthplace",
    "children children_count family_member",
    "pet pet_name breed",
    "likes hobby prefers favorite preference habit skill instrument sport interest",
    "diet dietary_restriction allergy intolerance health_condition",
    "dislikes dietary_restriction fear",
    "tool editor operating_system programming_language database computer phone_model framework device",
    "goal upcoming_plan plan current_project project",
    "instruction session_instruction reply_language prefers preference",
    "work_mode work_schedule",
    "school alma_mater degree education",
    "birthday birth_year",
    "language native_language",
    "market customers",
    "product_category product",
    "work_location office_location",
    "housing living_situation",
    "habit commute",
    "trait handedness zodiac",
    "possession camera",
    "phone_model phone",
    "tool cloud_provider sales_channel",
    "name surname",
    "instruction prefers likes response_style currency",
]


def same_family(ours: str, theirs: str) -> bool:
    def names(key: str) -> set[str]:
        return {key, *({"favorite", "preference"} & set(key.split("_")))}

    theirs = normalise_key(theirs)
    if ours == theirs or "note" in (ours, theirs):
        return True
    return any(
        names(ours) & set(family.split()) and names(theirs) & set(family.split()) for family in FAMILIES
    )


def agrees(fact: Statement, label: dict[str, Any]) -> bool:
    value = fact.value.lower()
    wanted = [each.lower() for each in (label["value"], *label.get("also", ()))]
    same_person = fact.about == normalise_about(label["about"])
    return (
        same_person and same_family(fact.key, label["key"]) and any(w in value or value in w for w in wanted)
    )


def score(path: Path, show: bool) -> str:
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    right = given = found = 0
    reader.prepare()
    extract(rows[0]["text"], NOW, reader=reader.current())
    started = time.process_time()
    for row in rows:
        facts = [
            each
            for each in extract(
                row["text"], NOW, reader=reader.current(), previous=row.get("previous", "")
            ).statements
            if not each.ends and (each.requested or each.key != "note")
        ]
        wrong = [fact for fact in facts if not any(agrees(fact, label) for label in row["facts"])]
        missed = [label for label in row["facts"] if not any(agrees(fact, label) for fact in facts)]
        given, right, found = (
            given + len(facts),
            right + len(facts) - len(wrong),
            found + len(row["facts"]) - len(missed),
        )
        if show and (wrong or missed):
            print(
                row["text"],
                "| wrong:",
                [(f.about, f.key, f.value) for f in wrong],
                "| missed:",
                [(m["about"], m["key"], m["value"]) for m in missed],
            )
    each = (time.process_time() - started) / len(rows) * 1000
    labels = sum(len(row["facts"]) for row in rows)
    return (
        f"{path.name}: precision {right / given:.3f} ({right}/{given}),"
        f" recall {found / labels:.3f} ({found}/{labels}), {each:.1f} ms a message"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="print each wrong and missed fact")


def main(options: argparse.Namespace) -> None:
    for path in options.files:
        print(score(path, options.show))
