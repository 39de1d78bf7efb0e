"""Fit the ranker's weights, and score each person with weights chosen without them.

python -m benchmarks.search.fit DATA_FOLDER [--write]
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np

from benchmarks.search.datasets import OWN_DATA, lengthened, load
from benchmarks.search.examples import Example, examples, in_a_long_chat
from benchmarks.search.offline import CachedEmbedder, Indexed
from benchmarks.search.regression import fit_choice, fit_logistic
from memoryhub.local.home import cache_dir
from memoryhub.rules.search.calibration import DEFAULT_MIN_SCORE, row_evidence, subject_evidence
from memoryhub.rules.search.features import Candidates
from memoryhub.rules.search.ranker import Ranking, Weights, rank

FOLDS = 5
_ROUNDS = 10  # moving one bar shifts the others a little
LISTED = 30  # the rows of each ranking on which the score is calibrated
DIALOGUES = "zh-recall-madial"
# How much one query of a file counts. MADial's are whole dialogues, which few callers send.
FILE_WEIGHTS = {
    "locomo-dev": 1.0,
    "zh-recall": 1.0,
    "zh-recall-madial": 0.5,
    "recall-chat": 1.5,
    "recall-cross": 1.5,
}
# Has many natural questions with no answer, so it sets the score. The order is fitted without it.
FOR_THE_SCORE = "recall-assistant-a"
PADDING = ("locomo-dev", "zh-recall")
KIND_WEIGHTS = {"asked": 1.0, "keywords": 0.5}
# Where the default `min_score` falls. Of queries about absent subjects, this share returns nothing.
SILENT_AT_DEFAULT = 0.8
SILENT_AMONG_FEW = 0.9
SILENT_AMONG_MANY = 0.7  # more would cost a long chat too many true answers
# Queries that name a speaker are easier to tell apart, so their bar is set by the answerable ones lost.
LOST_AT_DEFAULT = 0.024
# Sharpens the first chance, so that a query is either dropped or keeps its whole list.
STEEPNESS = 3.0
# The data has few answerable questions with an unknown name, such as a nickname. They must stay possible.
MOST_FOR_A_STRANGER = 12.0


@dataclass
class Case:
    file: str
    person: str
    fold: int
    example: Example
    names: list[str]
    features: np.ndarray

    def ranked(self, weights: Weights) -> tuple[Ranking, np.ndarray]:
        example = self.example
        ranking = rank(example.matches, example.rows, weights=weights)
        return ranking, np.isin(ranking.rows, example.rows[example.relevant])


def collect(paths: Iterable[Path], embedder: CachedEmbedder) -> list[Case]:
    cases, loaded = [], {path: load(path) for path in paths}
    padding = [person for path in loaded if path.stem in PADDING for person in loaded[path]]
    for path, people in loaded.items():
        for number, person in enumerate(people):
            others = [other for other in people if other is not person]
            found = list(examples(person, others, Indexed(person.turns, embedder)))
            if path.stem == FOR_THE_SCORE:
                long = lengthened(person, padding[number:] + padding[:number])
                found += in_a_long_chat(long, Indexed(long.turns, embedder))
            for example in found:
                parts = Candidates(example.matches, example.rows).features().values()
                features = {name: values for part in parts for name, values in part.items()}
                table = np.array(list(features.values()), np.float32).T
                cases.append(Case(path.stem, person.user_id, number % FOLDS, example, list(features), table))
    return cases


def fit(cases: Sequence[Case]) -> Weights:
    ranking = _fit_ranking([case for case in cases if case.example.kind in KIND_WEIGHTS])
    questions = [case for case in cases if case.file != DIALOGUES]
    return {"ranking": ranking, **_fit_calibration(questions, np.array(list(ranking.values())))}


def _fit_ranking(cases: Sequence[Case]) -> dict[str, float]:
    cases = [case for case in cases if case.file in FILE_WEIGHTS and case.example.relevant.any()]
    weights = fit_choice(
        [case.features for case in cases],
        [case.example.relevant for case in cases],
        np.array([FILE_WEIGHTS[case.file] * KIND_WEIGHTS[case.example.kind] for case in cases]),
    )
    return _named(cases[0].names, weights)


def _fit_calibration(cases: Sequence[Case], ranking: np.ndarray) -> Weights:
    subjects, rows, relevant = [], [], []
    for case in cases:
        example, totals = case.example, case.features @ ranking
        order = np.argsort(-totals)
        cosines, covers = (
            each[example.rows[order]] for each in (example.matches.cosine, example.matches.cover)
        )
        subjects.append(subject_evidence(example.matches, cosines, covers))
        evidence = row_evidence(totals[order] - totals.max(), cosines, covers)
        rows.append(np.array(list(evidence.values())).T[:LISTED])
        relevant.append(example.relevant[order][:LISTED])
    row = fit_logistic(np.concatenate(rows), np.concatenate(relevant))
    return {"subject": _fit_subject(cases, subjects), "row": _named(evidence, row)}


def _fit_subject(cases: Sequence[Case], subjects: list[dict[str, float]]) -> dict[str, float]:
    table, names = np.array([list(each.values()) for each in subjects]), list(subjects[0])
    answerable = np.array([bool(case.example.question.evidence) for case in cases])
    weights = STEEPNESS * fit_logistic(table, answerable)
    weights[names.index("stranger_named")] = max(weights[names.index("stranger_named")], -MOST_FOR_A_STRANGER)
    kinds = np.array([case.example.kind for case in cases])
    named = table[:, names.index("speaker_named")] > 0
    bars = {
        "bias": ((kinds == "absent") & ~named, SILENT_AT_DEFAULT),
        "rows": (kinds == "long, absent", SILENT_AMONG_MANY),
        "speaker_named": ((kinds == "asked") & named, LOST_AT_DEFAULT),
        "few_rows": ((kinds == "few, absent") & ~named, SILENT_AMONG_FEW),
    }
    at_default = np.log(DEFAULT_MIN_SCORE / (1 - DEFAULT_MIN_SCORE))
    for name, (queries, share_dropped) in [*bars.items()] * _ROUNDS:
        miss = at_default - np.quantile(table[queries] @ weights, share_dropped)
        weights[names.index(name)] += miss / table[queries, names.index(name)].mean()
    return _named(names, weights)


def _named(names: Iterable[str], weights: np.ndarray) -> dict[str, float]:
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def held_out(cases: Sequence[Case]) -> dict[tuple[str, str], list[float]]:
    figures = defaultdict(list)
    for fold in range(FOLDS):
        weights = fit([case for case in cases if case.fold != fold])
        for case in (case for case in cases if case.fold == fold):
            for name, value in _figures(case, weights).items():
                figures[case.file, name].append(value)
    return figures


def _figures(case: Case, weights: Weights) -> dict[str, float]:
    ranking, relevant = case.ranked(weights)
    kept, kind, question = ranking.scores >= DEFAULT_MIN_SCORE, case.example.kind, case.example.question
    if not question.evidence:
        return {f"{kind} {question.category}".strip() + ": nothing returned": float(not kept.any())}
    at = {k: relevant[:k].sum() / len(question.evidence) for k in (5, 10)}
    lost = (relevant & ~kept)[:10].sum() / len(question.evidence)
    if kind != "asked":
        wrong = (kept & ~relevant)[:10].sum()
        figures = {"first is right": relevant[0], "lost to min_score": lost, "others returned": wrong}
        return {f"{kind}: {name}": value for name, value in figures.items()}
    by_group = {
        f"recall@10, {group}": at[10] for group in (question.category, case.person) if question.category
    }
    cost = f"recall@10 lost to min_score{', cross' * (question.category == 'cross')}"
    return {"recall@5": at[5], "recall@10": at[10], cost: lost, **by_group}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with locomo-dev.json and the zh-recall files")
    parser.add_argument("--write", action="store_true", help="fit on everything and replace weights.json")
    options = parser.parse_args()
    embedder = CachedEmbedder(cache_dir() / "benchmarks")
    paths = [
        (OWN_DATA if name.startswith("recall") else options.data) / f"{name}.json"
        for name in (*FILE_WEIGHTS, FOR_THE_SCORE)
    ]
    cases = collect(paths, embedder)
    embedder.save()
    for (file, name), values in sorted(held_out(cases).items()):
        print(f"{file:18} {name:36} {np.mean(values):.3f}  n={len(values)}")
    if options.write:
        target = Path(str(files("memoryhub.rules.search") / "weights.json"))
        target.write_text(json.dumps(fit(cases), indent=2) + "\n")


if __name__ == "__main__":
    main()
