"""Every line is right, current and understandable alone."""

import random
from types import SimpleNamespace

import pytest

from memoryhub.core.outline import Said
from memoryhub.episodes.summarising import reading
from memoryhub.episodes.summarising.extractive import summarise
from memoryhub.language import sentences

NOTHING = dict.fromkeys(("change", "decides", "rejects", "to_do", "game_starts", "game_ends"), 0.2) | {
    "own": 1
}


class Scripted:
    """A reader that gives the chances it is told to, for the sentences that hold those words."""

    def __init__(self, answers):
        self.answers, self.asked = answers, []

    def read(self, text, previous=""):
        self.asked.append((text, previous))
        return [SimpleNamespace(start=a, chances=self.chances(text[a:b])) for a, b in sentences(text)]

    def chances(self, sentence):
        told = next((each for words, each in self.answers.items() if words in sentence), {})
        return SimpleNamespace(**NOTHING | told)

    def compare(self, earlier, later):
        return SimpleNamespace(**{"replaces": 0, "ends": 0, "fulfils": 0} | self.answers.get("|", {}))


def outline(talk, reader=None):
    said = [Said(str(at), ("user", "assistant")[at % 2], text) for at, text in enumerate(talk.split(" | "))]
    return summarise(said, reading.Rationed(reader))


def lines(talk, reader=None):
    written = outline(talk, reader)
    return {
        part: [each.text for each in items if not each.done]
        for part, items in written.parts.items()
        if any(not each.done for each in items)
    }


@pytest.mark.parametrize(
    ("talk", "decided"),
    [
        (
            (
                "somewhere for dinner? | How about Casa Verde? | yes, book it for 4 people on Friday"
                " | Done, I've booked it."
            ),
            "Booked: Casa Verde (Friday, 4 people)",
        ),
        (
            "need a quiet keyboard | I'd suggest the Keychron Q3. | ok i'll take that one | Good.",
            "Accepted: Keychron Q3",
        ),
        (
            "the orders query is slow | Shall I add an index on customer_id? | yes please | Added.",
            "Accepted: add an index on customer_id",
        ),
        (
            "想找个安静的民宿 | 推荐您去云栖小筑，离湖很近。 | 那就这家吧，停车方便吗？ | 方便。",
            "已同意：云栖小筑",
        ),
        (
            "想找个吃饭的地方 | 推荐您去南山食堂。 | 帮我订周五的，4个人 | 已为您预订。",
            "已预订：南山食堂（周五，4个人）",
        ),
        (
            (
                "somewhere for dinner? | How about Casa Verde? | book it for 7pm"
                " | Sorry, 7pm is not available. | try 8pm | You're booked."
            ),
            "Booked: Casa Verde (8pm)",
        ),
        ("耳机坏了想换货 | 可以换货，也可以退款。 | 算了不换了 直接退款吧 | 好的。", "直接退款吧"),
        (
            "X1 or Air? | Both are good. | I'll go with the X1 | Ok. | actually the Air | Ok.",
            "actually the Air",
        ),
        (
            "it broke | I can repair or replace. | repair pls | Sorry, not possible. | replace then",
            "replace then",
        ),
        ("快递丢了 | 可以补发或者理赔。 | 补发吧 | 抱歉，缺货。 | 那退款吧 | 好的。", "那退款吧"),
        ("想买扫地机 | 石头或者科沃斯。 | 就石头吧 | 要延保吗？ | 延保不要了 | 好。", "就石头吧"),
        ("耳机坏了想换货 | 请问订单号？ | 算了不换了 直接退款吧 | 好的。", "直接退款吧"),
        ("铺什么地面 | 瓷砖或者多层实木。 | 听你的，多层实木 | 好。", "听你的，多层实木"),
        ("Pick a city | Lisbon or Porto. | Lisbon it is. | Good.", "Lisbon it is."),
    ],
)
def test_a_choice_names_what_was_chosen(talk, decided):
    found = lines(talk)
    assert found.pop("decisions") == [decided] and not found.get("todos")
    assert not any("退款" in line for line in found.get("rejected", ()))


@pytest.mark.parametrize(
    "talk",
    [
        "need a keyboard | I'd suggest the Keychron Q3 or the Ducky One. | i'll take that one | Which?",
        "想找个民宿 | 推荐您去云栖小筑或者听涛山房。 | 那就那个吧 | 哪个？",
        "plan my week | Gladly. | i need to renew that tomorrow | Sure.",
        "somewhere for dinner? | How about Casa Verde? | let's book it | Sorry, they are fully booked.",
        "想找个民宿 | 推荐您去云栖小筑。 | 就订云栖小筑吧 | 抱歉，已经订满了。",
        (
            "somewhere for dinner? | How about Casa Verde? | let's book it | For how many?"
            " | actually never mind | Ok."
        ),
        "book a taxi | I've booked a taxi for 6am. | cancel that, Jo is driving me | Cancelled.",
        "找个民宿 | 推荐您去云栖小筑。 | 就订这家吧 | 住几晚？ | 先不订了 | 好的。",
        (
            "help with the lease | Sure. | not sure yet whether pets are allowed | I can't tell."
            " | ah, pets are allowed | Good."
        ),
        "set up the office | Sure. | I'll call the landlord tomorrow. | Ok. | I called the landlord. | Good.",
        (
            "help with an email | Sure."
            " | Translate this: We decided to close the plant. I'll call the union tomorrow. | Voilà."
        ),
    ],
)
def test_what_is_unclear_failed_withdrawn_answered_done_or_pasted_is_no_current_line(talk):
    assert lines(talk) == {}


@pytest.mark.parametrize(
    ("talk", "thing"),
    [
        (
            "plan my trip | Sure. | my passport expires in june. i need to renew that this week | Ok.",
            "passport",
        ),
        (
            "plan my trip | Is your passport still valid? | ugh, i need to renew that this week | Ok.",
            "passport",
        ),
        ("帮我安排游泳 | 好的。 | 泳镜找不着了，明天得重新买一副 | 好。", "泳镜"),
        (
            "new kettle? | Bosch or Breville. | Bosch it is | Remember to register it for the warranty.",
            "Bosch",
        ),
        ("帮我安排出行 | 好的。 | 护照快过期了，我明天得去换那个 | 好。", "护照"),
    ],
)
def test_a_to_do_says_what_it_is_about(talk, thing):
    (todo,) = lines(talk)["todos"]
    assert thing in todo


@pytest.mark.parametrize(
    "talk",
    [
        (
            "hotel in Graz? | The Ibis or the Weitzer."
            " | Let's go with the Weitzer. I take warfarin every day. | Ok."
        ),
        (
            "hotel in Graz? | The Ibis or the Weitzer."
            " | let's go with the Weitzer, btw i can't take warfarin | Ok."
        ),
        "hotel in Graz? | The Ibis or the Weitzer. | I'm on warfarin, and I'll take the Weitzer | Ok.",
        "I need a hotel in Graz. I take warfarin. | The Ibis or the Weitzer. | Weitzer it is | Ok.",
        "订哪家酒店 | 全季或者亚朵。 | 就订亚朵吧，我吃不了华法林 | 好。",
        "订哪家酒店 | 全季或者亚朵。 | 就订亚朵吧。对了，华法林我每天都吃。 | 好。",
    ],
)
def test_a_remark_beside_a_choice_stays_out_of_its_line(talk):
    written = outline(talk)
    assert len(written["decisions"]) == 1 and "warfarin" not in written.text and "华法林" not in written.text


@pytest.mark.parametrize(
    ("talk", "days"),
    [
        (
            "plan a break | Where? | Let's go with Lisbon on {} | Ok. | actually make it {} | Ok.",
            "Monday Friday Sunday",
        ),
        ("安排个短途 | 去哪？ | 就定{}去苏州 | 好。 | 改到{}吧 | 好。", "周一 周五 3月8号"),
    ],
)
def test_a_changed_date_is_gone_and_the_choice_stays(talk, days):
    for seed in range(6):
        old, new = random.Random(seed).sample(days.split(), 2)
        found = lines(talk.format(old, new))
        (decision,) = found.pop("decisions")
        assert (
            new in decision
            and old not in decision
            and ("Lisbon" in decision or "苏州" in decision)
            and not found
        )


@pytest.mark.parametrize(
    "talk", ["let's go on with that trip plan | Sure. | thanks", "我们继续那个旅行计划吧 | 好的。"]
)
def test_a_bare_request_to_resume_is_no_episode(talk):
    assert outline(talk) is None


def test_the_reader_finds_what_has_no_telling_word_and_sees_the_turn_before():
    reader = Scripted(
        {"Half and half": {"decides": 0.9}, "ID scan": {"to_do": 0.9}, "bonds": {"rejects": 0.9}}
    )
    talk = (
        "Where do my savings go? | A fix, bonds or easy access."
        " | bonds, ew. Half and half feels safest | Ok. | the ID scan is a job for my lunch break"
    )
    assert lines(talk) == {}
    assert lines(talk, reader) == {
        "decisions": ["Half and half feels safest"],
        "todos": ["the ID scan is a job for my lunch break"],
        "rejected": ["bonds, ew."],
    }
    assert reader.asked[1][1] == "A fix, bonds or easy access."


@pytest.mark.parametrize(
    ("talk", "words"),
    [
        ("my basil wilts, water or light? | How do you water? | a can, mornings | I see.", "a can"),
        ("铺瓷砖还是地板 | 家里有地暖吗？ | 有地暖，在北方 | 明白。", "有地暖"),
        ("somewhere to eat? | Casa Verde is open late. | Ok. | Anything else?", "Ok"),
        ("找个饭馆 | 南山食堂是川菜馆。 | 恩。 | 还需要什么？", "恩"),
    ],
)
def test_an_answer_of_fact_or_a_bare_ok_is_no_choice_whatever_the_reader_says(talk, words):
    assert lines(talk, Scripted({words: {"decides": 0.95}})) == {}


@pytest.mark.parametrize(
    ("talk", "words", "part", "answer"),
    [
        (
            "my lamp broke | I can offer a new shade or a refund. | Send the new shade. | Ok.",
            "Send",
            "decisions",
            "decides",
        ),
        ("考学硕还是专硕 | 专硕名额更多。 | 那我报专硕 | 好。", "那我", "decisions", "decides"),
        (
            "paint or paper? | Either. | Paint it is | Ok. | the hall still needs sanding | Ok.",
            "hall",
            "todos",
            "to_do",
        ),
        ("刷漆还是贴纸 | 都行。 | 就刷漆吧 | 好。 | 墙面打磨归我 | 好。", "墙面", "todos", "to_do"),
    ],
)
def test_loose_wording_counts_in_its_place_unless_the_reader_rules_it_out(talk, words, part, answer):
    for chance, is_line in ((0.2, True), (0, False)):
        reader = Scripted({words: {"decides": 0, "to_do": 0, answer: chance}})
        assert any(words in line for line in lines(talk, reader).get(part, ())) == is_line


@pytest.mark.parametrize(
    ("talk", "todos"),
    [
        ("new desk? | Oak or pine. | Oak it is | Measure the alcove first.", ["Measure the alcove first."]),
        ("买书桌 | 橡木或者松木。 | 就橡木吧 | 下单前量一下墙的宽度。", ["下单前量一下墙的宽度。"]),
        ("new desk? | Oak or pine. | Oak it is | Please call again.", None),
    ],
)
def test_the_assistants_step_after_a_choice_is_a_to_do(talk, todos):
    assert lines(talk).get("todos") == todos


@pytest.mark.parametrize("answers", [{"castle": {"own": 0.1}}, {"play": {"game_starts": 0.9}}])
def test_what_the_reader_takes_for_acted_gives_no_lines(answers):
    talk = "Let us play knights | Gladly. | We decided to storm the castle. | Remember to bring the ladder."
    assert set(lines(talk)) == {"decisions", "todos"} and lines(talk, Scripted(answers)) == {}


def test_the_readers_comparison_finds_a_change_that_shares_no_word():
    talk = "Pick a store | Sure. | Let's go with Postgres. | Ok. | Actually let's use SQLite. | Ok."
    assert lines(talk, Scripted({"|": {"replaces": 0.9}}))["decisions"] == ["Actually let's use SQLite."]
    assert len(lines(talk, Scripted({}))["decisions"]) == 2


def test_a_date_for_a_choice_does_not_replace_it_whatever_the_reader_says():
    talk = "Team day? | Karting or a hike. | Let's do the hike. | When? | Make it Friday, the office is shut."
    assert "Let's do the hike." in lines(talk, Scripted({"|": {"replaces": 0.9}}))["decisions"]


def test_a_long_task_takes_a_bounded_number_of_passes():
    reader = Scripted({})
    outline(" | ".join(f"Note {n} on the racks." for n in range(300)), reader)
    assert len(reader.asked) == reading.MOST_READINGS and "298" in reader.asked[-1][0]
