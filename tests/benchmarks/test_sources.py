"""Every record here is made up, in the layout of its source. No request leaves the process."""

import gzip
import io
import json
import random
import re
import zipfile

import httpx
import pytest

from benchmarks.__main__ import main
from benchmarks.search.datasets import load
from benchmarks.sources import labelled
from benchmarks.sources.catalogue import PREFEVAL_TOPICS, SOURCES
from benchmarks.sources.files import read_json, read_json_lines
from benchmarks.sources.making import make_all

BY_NAME = {source.name: source for source in SOURCES}
STARD = json.dumps([{"query_id": 0, "问题": "押金能退吗？\n"}])


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def offline(request):
    raise httpx.ConnectError("no network")


def run(folder, *names, web=offline):
    with httpx.Client(transport=httpx.MockTransport(web)) as client:
        return make_all(folder, list(names), client)


def save_downloads(folder, name, *contents):
    downloads = folder / "downloads" / name
    downloads.mkdir(parents=True)
    for url, content in zip(BY_NAME[name].urls, contents, strict=True):
        data = content.encode() if isinstance(content, str) else content
        (downloads / url.rpartition("/")[2]).write_bytes(data)


def converted(folder, name, *contents):
    save_downloads(folder, name, *contents)
    assert run(folder, name) == 0
    path = folder / BY_NAME[name].file
    return read_json(path) if path.suffix == ".json" else list(read_json_lines(path))


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_a_source_is_downloaded_through_a_redirect_and_the_download_is_kept(tmp_path):
    def web(request):
        if request.url.path == "/moved":
            return httpx.Response(200, text=STARD)
        return httpx.Response(302, headers={"Location": "/moved"})

    assert run(tmp_path, "zh-stard", web=web) == 0
    assert files_in(tmp_path) == ["downloads/zh-stard/queries.json", "speech/zh-stard.jsonl"]
    written = (tmp_path / "speech/zh-stard.jsonl").read_text(encoding="utf-8")
    assert written == '{"id": "zh-stard-1", "text": "押金能退吗？"}\n'


def test_a_file_that_exists_is_left_alone_and_its_licence_is_still_shown(tmp_path, capsys):
    (tmp_path / "locomo-dev.json").write_text("mine")
    assert run(tmp_path, "locomo-dev") == 0
    assert (tmp_path / "locomo-dev.json").read_text() == "mine"
    assert "CC BY-NC 4.0, for non-commercial use only" in capsys.readouterr().out


def cut_off(request):
    def body():
        yield b"[{"
        raise httpx.ReadError("connection lost")

    return httpx.Response(200, content=body())


@pytest.mark.parametrize(
    ("web", "cause"),
    [(offline, "no network"), (cut_off, "connection lost"), (lambda request: httpx.Response(404), "404")],
)
def test_a_failed_download_names_the_source_and_leaves_no_file(tmp_path, capsys, web, cause):
    assert run(tmp_path, "zh-stard", web=web) == 1
    error = capsys.readouterr().err
    assert f"zh-stard failed: cannot download {BY_NAME['zh-stard'].urls[0]}" in error
    assert cause in error
    assert files_in(tmp_path) == []


@pytest.mark.parametrize("content", ["", "[]", "<html>Sign in</html>", '[{"other": 1}]', b"\xff\x00\xfe"])
@pytest.mark.parametrize("name", BY_NAME)
def test_a_download_in_another_layout_names_the_source_and_writes_nothing(tmp_path, capsys, name, content):
    save_downloads(tmp_path, name, *[content] * len(BY_NAME[name].urls))
    assert run(tmp_path, name) == 1
    assert f"{name} failed: cannot convert" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["downloads"]


def test_one_failure_does_not_stop_the_other_sources(tmp_path, capsys):
    save_downloads(tmp_path, "zh-stard", STARD)
    assert run(tmp_path) == 1
    assert (tmp_path / "speech/zh-stard.jsonl").exists()
    assert capsys.readouterr().err.count(" failed: ") == len(SOURCES) - 1


def test_an_unknown_name_is_refused_with_the_known_ones(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["sources", str(tmp_path), "--only", "locomo"])
    assert "locomo-dev" in capsys.readouterr().err


def test_every_download_is_pinned_to_a_commit():
    urls = [url for source in SOURCES for url in source.urls]
    assert urls
    assert all(re.search(r"/[0-9a-f]{40}/", url) for url in urls)


def test_five_locomo_conversations_are_kept_unchanged(tmp_path):
    samples = [{"sample_id": f"conv-{number}", "qa": [number]} for number in range(20, 51)]
    kept = converted(tmp_path, "locomo-dev", json.dumps(samples))
    assert kept == [{"sample_id": f"conv-{number}", "qa": [number]} for number in (26, 41, 43, 47, 49)]


@pytest.fixture
def memorybank_history(tmp_path, monkeypatch):
    evidence = tmp_path / "evidence.json"
    evidence.write_text(json.dumps({"memorybank-01": {labelled.question_key("我养了什么？"): ["U1:D2:1"]}}))
    monkeypatch.setattr(labelled, "MEMORYBANK_EVIDENCE", evidence)
    history = {
        "2023-01-02": [{"query": "我养了一只龟。 ", "response": "它多大？"}],
        "2023-01-01": [{"query": "早。", "response": "早上好。"}],
    }
    return json.dumps({"小安": {"history": history}})


def test_memorybank_keeps_the_questions_that_have_labels(tmp_path, memorybank_history):
    converted(tmp_path, "zh-recall", memorybank_history, lines({"小安": ["我住哪里？", "我养了什么？"]}))
    [person] = load(tmp_path / "zh-recall.json")
    assert [(turn.id, turn.role, turn.text) for turn in person.turns[2:]] == [
        ("U1:D2:1", "user", "我养了一只龟。"),
        ("U1:D2:2", "assistant", "它多大？"),
    ]
    assert person.turns[2].occurred_at.isoformat() == "2023-01-02T12:00:00+08:00"
    assert [(each.query, each.evidence) for each in person.questions] == [("我养了什么？", {"U1:D2:1"})]


def test_memorybank_is_refused_when_a_labelled_question_is_missing(tmp_path, capsys, memorybank_history):
    save_downloads(tmp_path, "zh-recall", memorybank_history, lines({"小安": ["我住哪里？"]}))
    assert run(tmp_path, "zh-recall") == 1
    assert "memorybank-01 lacks the labelled questions" in capsys.readouterr().err


def test_the_memorybank_labels_are_only_ids_of_each_persons_own_messages():
    people = read_json(labelled.MEMORYBANK_EVIDENCE)
    assert sum(len(questions) for questions in people.values()) == 95
    for number, questions in enumerate(people.values(), 1):
        for key, ids in questions.items():
            assert re.fullmatch(rf"[0-9a-f]{{8}}( U{number}:D\d+:\d+)+", " ".join([key, *ids]))


def test_a_madial_question_is_the_dialogue_before_its_first_tested_reply(tmp_path):
    memories = lines(
        {"1": {"id": 1, "user-id": 1, "time": "2023-3-4", "event": "Tom学会了滑冰。"}},
        {"2": {"id": 2, "user-id": 1, "time": "2022-12-01", "event": "Tom丢了手套。"}},
    )
    turns = [
        "<BOD>\n",
        "<Tom>: 下雪了。\n",
        "<Assistant>: 冷吗？\n",
        "<Tom>: 冷。\n",
        "<Assistant>: 戴手套。\n",
    ]
    dialogues = lines({"user-id": 1, "dialogue": turns, "test-turn": [4, 6], "relevant-id": [2]})
    converted(tmp_path, "zh-recall-madial", memories, dialogues)
    [person] = load(tmp_path / "zh-recall-madial.json")
    assert [(turn.id, turn.session, turn.text) for turn in person.turns] == [
        ("M2", "madial-1-2022-12-01", "Tom丢了手套。"),
        ("M1", "madial-1-2023-03-04", "Tom学会了滑冰。"),
    ]
    [question] = person.questions
    assert (question.query, question.evidence) == ("Tom: 下雪了。\nAssistant: 冷吗？\nTom: 冷。", {"M2"})


def test_longmemeval_keeps_half_of_the_questions_with_their_marked_turns_in_time_order(tmp_path):
    question = {
        "question_type": "knowledge-update",
        "question": "How many hens do I keep?",
        "answer": 3,
        "question_date": "2023/06/01 (Thu) 08:00",
        "haystack_dates": ["2023/05/20 (Sat) 14:05", "2023/05/01 (Mon) 09:30"],
        "haystack_sessions": [
            [{"role": "user", "content": "Three now.", "has_answer": True}],
            [
                {"role": "user", "content": "Two hens.", "has_answer": True},
                {"role": "assistant", "content": "Oh."},
            ],
        ],
    }
    questions = [{**question, "question_id": name} for name in ("d_abs", "a", "d")]
    questions.append({**question, "question_id": "e", "haystack_sessions": [[], []]})
    records = converted(tmp_path, "en-longmemeval", json.dumps(questions))
    assert [record["id"] for record in records] == ["d", "d_abs"]
    assert records[0] == {
        "id": "d",
        "type": "knowledge-update",
        "asked_at": "2023-06-01T08:00:00Z",
        "question": "How many hens do I keep?",
        "answer": "3",
        "evidence": [
            {"role": "user", "content": "Two hens.", "occurred_at": "2023-05-01T09:30:00Z"},
            {"role": "user", "content": "Three now.", "occurred_at": "2023-05-20T14:05:00Z"},
        ],
    }


def test_prefeval_keeps_half_of_each_topic_under_its_row_number(tmp_path):
    rows = [{"preference": f"I like {n}.", "question": f"Is {n} good?", "explanation": ""} for n in range(8)]
    records = converted(tmp_path, "en-prefeval", *[json.dumps(rows)] * len(PREFEVAL_TOPICS))
    assert len(records) == 4 * len(PREFEVAL_TOPICS)
    assert records[-1] == {
        "id": "travel_transportation-7",
        "topic": "travel_transportation",
        "preference": "I like 7.",
        "question": "Is 7 good?",
    }


def test_oasst_keeps_what_people_asked_in_english(tmp_path):
    messages = lines(
        {"role": "prompter", "lang": "en", "text": "Why is\u2028ice slippery? "},
        {"role": "assistant", "lang": "en", "text": "It melts."},
        {"role": "prompter", "lang": "es", "text": "Hola"},
    )
    records = converted(tmp_path, "en-oasst", gzip.compress(messages.encode()))
    assert records == [{"id": "en-oasst-1", "text": "Why is\u2028ice slippery?"}]


def test_arena_loses_its_two_longest_prompts(tmp_path):
    questions = [{"uid": str(number), "prompt": "x" * (500 - number)} for number in range(500)]
    records = converted(tmp_path, "en-arena", lines(*questions))
    assert records == [{"id": f"arena-{each['uid']}", "text": each["prompt"]} for each in questions[2:]]


def test_both_sets_of_dialogues_get_our_roles(tmp_path):
    turns = [{"speaker": "USER", "utterance": "A taxi. "}, {"speaker": "SYSTEM", "utterance": "When?"}]
    assert converted(tmp_path, "en-multiwoz", json.dumps([{"turns": turns}])) == [
        {
            "id": "en-multiwoz-1",
            "turns": [{"role": "user", "content": "A taxi."}, {"role": "assistant", "content": "When?"}],
        }
    ]
    messages = [{"role": "usr", "content": "叫车。"}, {"role": "sys", "content": "几点？"}]
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("test.json", json.dumps({"7": {"messages": messages}}))
    [dialogue] = converted(tmp_path, "zh-crosswoz", archive.getvalue())
    assert dialogue["turns"] == [
        {"role": "user", "content": "叫车。"},
        {"role": "assistant", "content": "几点？"},
    ]


def test_persuasion_keeps_the_longer_turns_of_the_person_being_persuaded(tmp_path):
    table = (
        ",Unit,Turn,B4,B2\r\n0,Would you give a little today?,0,0,a\r\n"
        '1,"Not now, the rent is due.",0,1,a\r\n2,Bye.,1,1,a\r\n'
    )
    assert converted(tmp_path, "en-persuasion", table) == [
        {"id": "en-persuasion-1", "text": "Not now, the rent is due.", "label": "persuadee"}
    ]


def test_goemotions_labels_get_their_names(tmp_path):
    assert converted(tmp_path, "en-goemotions", '"A ""fine"" day"\t1,2\tabc\n', "anger\njoy") == [
        {"id": "en-goemotions-1", "text": 'A "fine" day', "label": "joy,neutral"}
    ]


def test_task_prompts_come_from_three_sources(tmp_path):
    records = converted(
        tmp_path,
        "zh-task-prompts",
        lines({"prompt": "写一篇游记。", "type": "Travel"}, {"prompt": "Write a diary.", "type": "Travel"}),
        lines({"category": "zh_math", "turns": ["三加四是几？", "再加一呢？"]}),
        json.dumps([{"act": "园丁", "prompt": "请扮演园丁。\n"}]),
    )
    assert {record["text"]: record["label"] for record in records} == {
        "写一篇游记。": "longbench-write/Travel",
        "三加四是几？": "mt-bench-zh/zh_math",
        "再加一呢？": "mt-bench-zh/zh_math",
        "请扮演园丁。": "prompts-zh/园丁",
    }


def test_tatoeba_keeps_each_simplified_sentence_once(tmp_path):
    pairs = "\ufeffRed.\t门是红的。\tcredit\nIt is.\t门是红的。\tcredit\nRed.\t門是紅的。\tcredit\n"
    assert converted(tmp_path, "zh-tatoeba", pairs) == [{"id": "zh-tatoeba-1", "text": "门是红的。"}]


def test_a_sample_is_two_thirds_first_person_and_the_same_in_any_order(tmp_path):
    rows = [f"{who} saw {number} geese\t0\tid\n" for who in ("I", "Ann") for number in range(2500)]
    records = converted(tmp_path / "first", "en-goemotions", "".join(rows), "joy")
    random.Random(1).shuffle(rows)
    assert converted(tmp_path / "second", "en-goemotions", "".join(rows), "joy") == records
    assert len({record["text"] for record in records}) == 3000
    assert sum(record["text"].startswith("I ") for record in records) == 2000
