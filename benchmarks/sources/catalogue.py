"""Each data file, with where it comes from and how it is converted."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.sources import labelled, speech
from benchmarks.sources.files import Record

_NON_COMMERCIAL = "CC BY-NC 4.0, for non-commercial use only"
PREFEVAL_TOPICS = (
    "education_learning_styles",
    "education_resources",
    "entertain_games",
    "entertain_music_book",
    "entertain_shows",
    "entertain_sports",
    "lifestyle_beauty",
    "lifestyle_dietary",
    "lifestyle_fit",
    "lifestyle_health",
    "pet_ownership",
    "professional_work_location_style",
    "shop_fashion",
    "shop_home",
    "shop_motors",
    "shop_technology",
    "travel_activities",
    "travel_hotel",
    "travel_restaurant",
    "travel_transportation",
)


@dataclass(frozen=True)
class Source:
    file: str
    credit: str
    licence: str
    convert: Callable[..., list[Record]]  # takes the downloaded files, in the order of `urls`
    urls: list[str]

    @property
    def name(self) -> str:
        return Path(self.file).stem


def _github(repository: str, commit: str, *paths: str) -> list[str]:
    return [f"https://raw.githubusercontent.com/{repository}/{commit}/{path}" for path in paths]


def _hugging_face(data_set: str, commit: str, path: str) -> list[str]:
    return [f"https://huggingface.co/datasets/{data_set}/resolve/{commit}/{path}"]


SOURCES = (
    Source(
        "locomo-dev.json",
        "LoCoMo, Maharana et al. 2024",
        _NON_COMMERCIAL,
        labelled.locomo,
        _github("snap-research/locomo", "3eb6f2c585f5e1699204e3c3bdf7adc5c28cb376", "data/locomo10.json"),
    ),
    Source(
        "zh-recall.json",
        "MemoryBank, Zhong et al. 2023",
        "MIT",
        labelled.memorybank,
        _github(
            "zhongwanjun/MemoryBank-SiliconFriend",
            "ddd1b449926da32759d4f1ff86e69842c403be31",
            "eval_data/cn/memory_bank_cn.json",
            "eval_data/cn/probing_questions_cn.jsonl",
        ),
    ),
    Source(
        "zh-recall-madial.json",
        "MADial-Bench, He et al. 2024",
        "MIT",
        labelled.madial,
        _github(
            "hejunqing/MADial-Bench",
            "7a73a3e38c06ef0735116ff84ce951c8751a8cfc",
            "data/ch/MADial-Bench-zh-memory.json",
            "data/ch/MADial-Bench-zh-dialogue.json",
        ),
    ),
    Source(
        "speech/en-longmemeval.jsonl",
        "LongMemEval, Wu et al. 2024",
        "MIT",
        labelled.longmemeval,
        _hugging_face(
            "xiaowu0162/longmemeval-cleaned",
            "98d7416c24c778c2fee6e6f3006e7a073259d48f",
            "longmemeval_oracle.json",
        ),
    ),
    Source(
        "speech/en-prefeval.jsonl",
        "PrefEval, Zhao et al. 2025",
        _NON_COMMERCIAL,
        labelled.prefeval,
        _github(
            "amazon-science/PrefEval",
            "50795054b5ff5f418d2b768a331d71e480f93331",
            *(f"benchmark_dataset/explicit_preference/{topic}.json" for topic in PREFEVAL_TOPICS),
        ),
    ),
    Source(
        "speech/en-oasst.jsonl",
        "OASST1, by Open Assistant's volunteers",
        "Apache-2.0",
        speech.oasst,
        _hugging_face(
            "OpenAssistant/oasst1",
            "a4992e1595393714c9e6c567b1ed645bbf7d00ee",
            "2023-04-12_oasst_ready.messages.jsonl.gz",
        ),
    ),
    Source(
        "speech/en-arena.jsonl",
        "Arena-Hard, LMSYS",
        "Apache-2.0",
        speech.arena,
        _github(
            "lmarena/arena-hard-auto",
            "a9e743cc0b2c769219d2c4dd573af3d6da17698b",
            "data/arena-hard-v0.1/question.jsonl",
        ),
    ),
    Source(
        "speech/en-multiwoz.jsonl",
        "MultiWOZ, Budzianowski et al. 2018",
        "MIT",
        speech.multiwoz,
        _github(
            "budzianowski/multiwoz",
            "fe0c8e65cfcd8462bd33c86e35f21addc84ca82b",
            "data/MultiWOZ_2.2/test/dialogues_001.json",
        ),
    ),
    Source(
        "speech/en-persuasion.jsonl",
        "Persuasion for Good, Wang et al. 2019",
        "Apache-2.0",
        speech.persuasion,
        _github(
            "ohyj1002/persuasionforgood",
            "ffbb3280af085ba265d3284686ea82d42aa80ff4",
            "data/FullData/full_dialog.csv",
        ),
    ),
    Source(
        "speech/en-goemotions.jsonl",
        "GoEmotions, Demszky et al. 2020",
        "CC BY 4.0",
        speech.goemotions,
        [
            *_github(
                "google-research/google-research",
                "2adf640a14f11025ae5a9d0ec493b78530d276d3",
                "goemotions/data/train.tsv",
            ),
            *_github(
                "google-research/google-research",
                "018cbe7892d848bc871d482fd2868089037e375f",
                "goemotions/data/emotions.txt",
            ),
        ],
    ),
    Source(
        "speech/zh-crosswoz.jsonl",
        "CrossWOZ, Zhu et al. 2020",
        "Apache-2.0",
        speech.crosswoz,
        _github(
            "thu-coai/CrossWOZ", "a92c9936819b87d710787f0d7254e39467537d5a", "data/crosswoz/test.json.zip"
        ),
    ),
    Source(
        "speech/zh-stard.jsonl",
        "STARD, THUIR",
        "MIT",
        speech.stard,
        _github("oneal2000/STARD", "e9834b809e6b66b80eab0600ff0c760ca482d057", "data/queries.json"),
    ),
    Source(
        "speech/zh-task-prompts.jsonl",
        "LongWriter, HIT-SCIR's huozi and awesome-chatgpt-prompts-zh",
        "Apache-2.0, Apache-2.0 and MIT",
        speech.task_prompts,
        [
            *_github(
                "THUDM/LongWriter",
                "447539b356a8b09760b51eca876e19b6fc1f2dd7",
                "evaluation/longbench_write.jsonl",
            ),
            *_github(
                "HIT-SCIR/huozi",
                "3854c8cd83162bdbf4dfba50362212e8b33f9f60",
                "data/mt-bench-zh/question.jsonl",
            ),
            *_github(
                "PlexPt/awesome-chatgpt-prompts-zh",
                "ab19801568f29c3b493aacc2400c94b572f41261",
                "prompts-zh.json",
            ),
        ],
    ),
    Source(
        "speech/zh-tatoeba.jsonl",
        "Tatoeba's contributors",
        "CC BY 2.0 FR",
        speech.tatoeba,
        _github(
            "13luoyu/Transformer-machine-translation", "b172d4aa468126c16f51dbf75797aaff77cf787e", "cmn.txt"
        ),
    ),
)
