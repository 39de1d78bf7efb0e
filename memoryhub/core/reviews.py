"""Says when a change takes a memory beyond what a reviewer, or the person, has judged."""

from memoryhub.core.classification import detect_in
from memoryhub.core.leaves import Fields, Leaf, leaves
from memoryhub.core.people import Subject
from memoryhub.core.records import Record

BESIDE_THE_WORDS = ("metadata", "tags")


def follow_change(subject: Subject, record: Record, before: Fields) -> None:
    """An approval or a lowered level holds until there are new words, or something sensitive beside them."""
    row = record.row
    if row.lowered_to is None and row.reviewed_at is None and row.repeats is None:
        return
    judged = {(leaf.field, leaf.label, leaf.text) for leaf in leaves(before)}
    seen = "\n".join(text for _, _, text in judged)

    def needs_judging(leaf: Leaf) -> bool:
        if leaf.label and leaf.field not in BESIDE_THE_WORDS:
            return True
        found = detect_in(leaf.text, subject.policy, label=leaf.label)
        values = (leaf.text[span.start : span.end] for span in found.spans)
        return not found.topics <= set(row.categories) or any(value not in seen for value in values)

    new = (a for a in leaves(record.fields) if a.text and (a.field, a.label, a.text) not in judged)
    if any(map(needs_judging, new)):
        row.lowered_to = row.reviewed_at = row.repeats = None
