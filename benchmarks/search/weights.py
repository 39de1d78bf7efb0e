"""From labelled queries to the weights in `memoryhub/search/ranking/weights.json`."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from benchmarks.search.examples import Example
from benchmarks.search.regression import fit_choice, fit_logistic
from memoryhub.search.ranking.bearing import Judged, best_of
from memoryhub.search.ranking.calibration import DEFAULT_MIN_SCORE, row_evidence, subject_evidence
from memoryhub.search.ranking.features import Candidates
from memoryhub.search.ranking.ranker import Weights

Examples = Mapping[str, Sequence[Example]]

# How much one query of each set counts. MADial's are whole dialogues, which few callers send.
# Most of the model-written sets avoid their answers' words far more than people do.
# PrefEval's licence allows it to be measured on, and it is never fitted on.
SET_WEIGHTS = {
    "locomo-dev": 1.0,
    "zh-recall": 1.0,
    "zh-recall-madial": 0.5,
    "en-longmemeval": 1.0,
    "recall-chat": 0.3,
    "recall-cross": 0.3,
    "recall-assistant-a": 0.3,
    "recall-chains": 0.6,
    "recall-friends": 1.0,
    "recall-notes": 0.3,
    "recall-tastes": 1.0,
    "recall-requests": 0.3,
}
# The queries of these are not questions about the past, which is what a recall's score is for.
_NOT_FOR_THE_SCORE = ("zh-recall-madial", "recall-requests", "recall-tastes", "recall-chains")
_KIND_WEIGHTS = {"asked": 0.5, "loop": 0.5, "keywords": 0.5}
_LISTED = 30  # the rows of each ranking on which the chances are fitted
_ROUNDS = 10  # moving one bar shifts the others a little
# Where the default `min_score` falls. Of queries about absent subjects, this share returns nothing.
_SILENT_AT_DEFAULT = 0.8
_SILENT_AMONG_FEW = 0.87
_SILENT_AMONG_MANY = 0.7  # more would cost a long chat too many true answers
# Queries that name a speaker are easier to tell apart, so their bar is set by the answerable ones lost.
_LOST_AT_DEFAULT = 0.024
# Sharpens the first chance, so that a query is either dropped or keeps its whole list.
_STEEPNESS = 3.0
# The data has few answerable questions with an unknown name, such as a nickname. They must stay possible.
_MOST_FOR_A_STRANGER = 12.0


def fit(sets: Examples) -> Weights:
    ranking = fit_ranking(sets)
    order = np.array(list(ranking.values()))
    every = [(name, example) for name, found in sets.items() for example in found]
    in_the_loop = [example for _, example in every if example.kind.startswith("loop")]
    recalls = [
        example
        for name, example in every
        if not example.kind.startswith("loop") and name not in _NOT_FOR_THE_SCORE
    ]
    return {"ranking": ranking, **_fit_score(recalls, order), **_fit_bearing(in_the_loop, order)}


def fit_ranking(sets: Examples) -> dict[str, float]:
    """A query of several questions is left out: its labels do not say which answers which."""
    usable = [
        (example, SET_WEIGHTS[name] * _KIND_WEIGHTS[example.kind])
        for name, found in sets.items()
        for example in found
        if example.kind in _KIND_WEIGHTS and len(example.candidates) == 1 and example.relevant.any()
    ]
    weights = fit_choice(
        [_table(example.whole) for example, _ in usable],
        [example.relevant for example, _ in usable],
        np.array([count for _, count in usable]),
    )
    names = [name for part in usable[0][0].whole.features.values() for name in part]
    return _named(names, weights)


def _table(candidates: Candidates) -> np.ndarray:
    return np.array([values for part in candidates.features.values() for values in part.values()], "f4").T


def _ranked(example: Example, ranking: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows, best first, and how far each lies below the best."""
    candidates = example.whole
    totals = _table(candidates) @ ranking
    order = np.argsort(-totals)
    return candidates.rows[order], totals[order] - best_of(totals, candidates.matches.aside[candidates.rows])


def _fit_bearing(found: Sequence[Example], ranking: np.ndarray) -> Weights:
    needs, needed, tables, labels = [], [], [], []
    for example in (each for each in found if len(each.candidates) == 1):
        totals = _table(example.whole) @ ranking
        order = np.argsort(-totals)
        judged = Judged(example.whole, totals, order)
        needs.append(judged.need())
        needed.append(example.evidence.any())
        if needed[-1]:
            share = judged.share()
            tables.append(np.array(list(share.values())).T[:_LISTED])
            labels.append(example.relevant[order][:_LISTED])
    need = fit_logistic(np.array([list(each.values()) for each in needs]), np.array(needed))
    shares = fit_logistic(np.concatenate(tables), np.concatenate(labels), balanced=False)
    return {"need": _named(needs[0], need), "share": _named(share, shares)}


def _fit_score(found: Sequence[Example], ranking: np.ndarray) -> Weights:
    subjects, tables, labels = [], [], []
    for example in found:
        matches = example.whole.matches
        rows, gaps = _ranked(example, ranking)
        cosines, covers = matches.cosine[rows], matches.cover[rows]
        subjects.append(subject_evidence(matches, cosines, covers))
        evidence = row_evidence(gaps, cosines, covers)
        tables.append(np.array(list(evidence.values())).T[:_LISTED])
        labels.append(example.evidence[rows][:_LISTED])
    row = fit_logistic(np.concatenate(tables), np.concatenate(labels))
    return {"subject": _fit_subject(found, subjects), "row": _named(evidence, row)}


def _fit_subject(found: Sequence[Example], subjects: list[dict[str, float]]) -> dict[str, float]:
    table, names = np.array([list(each.values()) for each in subjects]), list(subjects[0])
    answerable = np.array([bool(example.question.evidence) for example in found])
    weights = _STEEPNESS * fit_logistic(table, answerable)
    stranger = names.index("stranger_named")
    weights[stranger] = max(weights[stranger], -_MOST_FOR_A_STRANGER)
    kinds = np.array([example.kind for example in found])
    named = table[:, names.index("speaker_named")] > 0
    bars = {
        "bias": ((kinds == "absent") & ~named, _SILENT_AT_DEFAULT),
        "rows": (kinds == "long, absent", _SILENT_AMONG_MANY),
        "speaker_named": ((kinds == "asked") & named, _LOST_AT_DEFAULT),
        "few_rows": ((kinds == "few, absent") & ~named, _SILENT_AMONG_FEW),
    }
    at_default = np.log(DEFAULT_MIN_SCORE / (1 - DEFAULT_MIN_SCORE))
    for name, (queries, share_dropped) in [*bars.items()] * _ROUNDS:
        if queries.any():
            miss = at_default - np.quantile(table[queries] @ weights, share_dropped)
            weights[names.index(name)] += miss / table[queries, names.index(name)].mean()
    return _named(names, weights)


def _named(names: Iterable[str], weights: np.ndarray) -> dict[str, float]:
    return dict(zip(names, weights.round(3).tolist(), strict=True))
