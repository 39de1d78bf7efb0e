"""Every line is right, current and understandable alone."""

import random
from unittest.mock import Mock

import pytest

from memoryhub.core.outline import Said
from memoryhub.episodes.summarising import reading
from memoryhub.episodes.summarising.extractive import summarise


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
            "已同意：“推荐您去云栖小筑”",
        ),
        (
            "想找个吃饭的地方 | 推荐您去南山食堂。 | 帮我订周五的，4个人 | 已为您预订。",
            "已预订：“推荐您去南山食堂”（周五，4个人）",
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
        ("买哪款书桌 | 橡木的结实，松木的便宜。 | 橡木的，就要带抽屉的 | 好。", "橡木的，就要带抽屉的"),
        ("买哪种空调 | 挂机省地方，柜机制冷快。 | 不纠结了，买柜机 | 好。", "不纠结了，买柜机"),
        (
            "my sink leaks | A plumber can come Monday or Friday. | let's do Friday | Ok.",
            "let's do Friday (A plumber can come Monday or Friday)",
        ),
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
        ("想学琴 | 钢琴或者吉他。 | 就学吉他吧 | 好。 | 我今晚就报名 | 好。", "吉他"),
        ("rent is going up | Collect three listings. | I'll do that tonight | Good.", "listings"),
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


@pytest.mark.parametrize(
    ("talk", "part"),
    [
        ("Where do my savings go? | Bonds or easy access. | Half in bonds, half in easy access", "decisions"),
        ("存款放哪 | 定期或者国债。 | 一半定期一半国债", "decisions"),
        ("the build is slow | A cache will help. | I'll open the PR after standup", "todos"),
        ("构建太慢 | 加个缓存会快很多。 | 站会后我提个PR", "todos"),
    ],
)
def test_the_reader_finds_what_has_no_telling_word(talk, part, learned_reader):
    assert lines(talk) == {}
    (line,) = lines(talk, learned_reader)[part]
    assert talk[-6:] in line


@pytest.mark.parametrize(
    "talk",
    [
        "my basil wilts, water or light? | How do you water? | a can, mornings | I see.",
        "铺瓷砖还是地板 | 家里有地暖吗？ | 有地暖，在北方 | 明白。",
        "somewhere to eat? | Casa Verde is open late. | Ok. | Anything else?",
        "找个饭馆 | 南山食堂是川菜馆。 | 恩。 | 还需要什么？",
    ],
)
def test_an_answer_of_fact_or_a_bare_ok_is_no_choice(talk, learned_reader):
    assert lines(talk, learned_reader) == {}


@pytest.mark.parametrize(
    ("talk", "part", "words"),
    [
        (
            "my lamp broke | I can offer a new shade or a refund. | A refund, please. | Ok.",
            "decisions",
            "refund",
        ),
        ("考学硕还是专硕 | 专硕名额更多。 | 那我报专硕 | 好。", "decisions", "专硕"),
        (
            "paint or paper? | Either. | Paint it is | Ok. | I still need to sand the hall | Ok.",
            "todos",
            "hall",
        ),
        ("刷漆还是贴纸 | 都行。 | 就刷漆吧 | 好。 | 墙面我周末再打磨 | 好。", "todos", "墙面"),
    ],
)
def test_loose_wording_counts_in_its_place(talk, part, words, learned_reader):
    (line,) = lines(talk, learned_reader)[part]
    assert words in line


@pytest.mark.parametrize(
    ("talk", "todos"),
    [
        ("new desk? | Oak or pine. | Oak it is | Measure the alcove first.", ["Measure the alcove first."]),
        ("买书桌 | 橡木或者松木。 | 就橡木吧 | 下单前量一下墙的宽度。", ["下单前量一下墙的宽度。"]),
        ("买书桌 | 橡木或者松木。 | 就橡木吧 | 把旧书桌挂到二手网站。", ["把旧书桌挂到二手网站。"]),
        ("new desk? | Oak or pine. | Oak it is | Please call again.", None),
    ],
)
def test_the_assistants_step_after_a_choice_is_a_to_do(talk, todos):
    assert lines(talk).get("todos") == todos


@pytest.mark.parametrize(
    ("game", "rest"),
    [
        (
            "Let's role-play: I am a knight, and you are my squire",
            "Gladly. | We decided to storm the castle. | Remember to bring the ladder.",
        ),
        ("我们来玩角色扮演，我是将军，你是军师", "好的。 | 我决定明早攻城。 | 记得带上云梯。"),
    ],
)
def test_what_is_acted_gives_no_lines(game, rest, learned_reader):
    talk = f"{game} | {rest}"
    assert "decisions" in lines(talk) and lines(talk, learned_reader) == {}


def test_the_readers_comparison_finds_a_change_that_shares_no_word(learned_reader):
    talk = "Pick a store | Sure. | Let's go with Postgres. | Ok. | Actually let's use SQLite. | Ok."
    assert len(lines(talk)["decisions"]) == 2
    assert lines(talk, learned_reader)["decisions"] == ["Actually let's use SQLite."]
    assert len(lines(talk.replace("SQLite", "tabs in every source file"), learned_reader)["decisions"]) == 2


def test_a_date_for_a_choice_does_not_replace_it(learned_reader):
    talk = "Team day? | Karting or a hike. | Let's do the hike. | When? | Make it Friday, the office is shut."
    assert any("hike" in line for line in lines(talk, learned_reader)["decisions"])


def test_a_long_task_takes_a_bounded_number_of_passes_each_with_the_turn_before(learned_reader):
    watched = Mock(wraps=learned_reader)
    outline(" | ".join(f"Note {n} on the racks." for n in range(300)), watched)
    assert watched.read.call_count == reading.MOST_READINGS
    watched.read.assert_called_with("Note 298 on the racks.", "Note 297 on the racks.")
