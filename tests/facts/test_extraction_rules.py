"""What the rules read in a message. A leading "-" marks a value that no longer holds."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryhub.core.catalogue import KEYS
from memoryhub.facts.extraction import extract
from memoryhub.facts.extraction.grammar import grammar_for
from memoryhub.facts.extraction.implicit import notice
from memoryhub.facts.extraction.own_words import own_words
from memoryhub.language import LANGUAGES

NOW = datetime(2026, 3, 11, 12, tzinfo=UTC)


def read(text, previous=""):
    return "; ".join(
        f"{'-' * each.ends}{'' if each.about == 'self' else each.about + '.'}{each.key}={each.value}"
        for each in extract(text, NOW, previous=previous).statements
        if not each.implied
    )


STATED = {
    "Name's Wes, 29, welder, living in Tulsa.": "name=Wes; age=29; occupation=welder; city=Tulsa",
    "hi im tom i live in leeds": "name=tom; city=leeds",
    "I’m the CTO at Fernway, we're about 40 people": "occupation=CTO; employer=Fernway; team_size=40",
    "My son Leo is 7 and loves dinosaurs": "son.name=Leo; son.age=7; son.likes=dinosaurs",
    "I have a daughter named Isla. She is 4.": "children=a daughter; daughter.name=Isla; daughter.age=4",
    "I report to Dana Whitlock": "manager.name=Dana Whitlock",
    "We have a beagle called Waffles.": "pet=beagle; pet_name=Waffles",
    "I hate mushrooms, olives and anchovies": "dislikes=mushrooms; dislikes=olives; dislikes=anchovies",
    "I'm gluten free and can't have dairy either": "diet=gluten free; dietary_restriction=dairy",
    "What can I cook given I'm allergic to sesame?": "allergy=sesame",
    "I'm learning German": "learning=German",
    "Sushi is my favourite food": "favorite_food=Sushi",
    "I've moved from VS Code to Zed": "-editor=VS Code; editor=Zed",
    "I used to live in Paris but now I'm in Lyon": "former_city=Paris; city=Lyon",
    "I no longer work at Halden": "-employer=Halden",
    "Always answer in Chinese": "reply_language=Chinese",
    "When I ask for code, give me TypeScript": "instruction=When I ask for code, give me TypeScript",
    "For this chat, answer in French": "session_instruction=answer in French",
    "Remember that the spare key is with Mrs Dunne.": "note=the spare key is with Mrs Dunne",
    "I live in Leeds. Translate this: I work at Halden.": "city=Leeds",
    "我在杭州做园林设计": "city=杭州; occupation=园林设计",
    "I run a bakery and I'm learning to make cheese": "business=a bakery; learning=to make cheese",
    "我上周搬到了临湖市。": "city=临湖市",
    "我搬去了新野县": "city=新野县",
    "我现在住在太和县": "city=太和县",
    "我住在凤城市": "city=凤城市",
    "我老家是柳溪村": "hometown=柳溪村",
    "我在白桦乡长大": "hometown=白桦乡",
    "我住在浙江省临湖市青山镇": "city=浙江省临湖市青山镇",
    "我从临湖市搬到了都云自治州": "former_city=临湖市; city=都云自治州",
    "I prefer plan B": "prefers=plan B",
    "我更喜欢方案B": "prefers=方案B",
    "I always book a window seat": "prefers=a window seat",
    "我住在昆山，在上海工作": "city=昆山; work_location=上海",
    "以前我住在北京": "former_city=北京",
    "头孢和花粉我都过敏": "allergy=头孢; allergy=花粉",
    "客户主要是医院": "market=医院",
    "Crowds really aren't my thing": "dislikes=Crowds",
    "We adopted a greyhound! Her name is Pilot": "pet=greyhound; pet_name=Pilot",
    "刘洋，28岁，程序员": "name=刘洋; age=28; occupation=程序员",
    "我有一个女儿，今年五岁": "children=一个女儿; daughter.age=五",
    "儿子对鸡蛋和牛奶过敏": "son.allergy=鸡蛋; son.allergy=牛奶",
    "我好像对猫毛过敏": "allergy=猫毛",
    "我以前是老师，现在做运营": "former_occupation=老师; occupation=运营",
    "我们不用钉钉了，换飞书了": "-tool=钉钉; tool=飞书",
    "我不吃素了": "-diet=吃素",
    "我住在台中，對花生過敏": "city=台中; allergy=花生",
    "我平时用 VS Code 和 Ubuntu": "editor=VS Code; operating_system=Ubuntu",
    "以后都用中文回答我": "reply_language=中文",
    "I have a cat, called Mango.": "pet=cat; pet_name=Mango",
    "我养了一只猫，叫团子": "pet=猫; pet_name=团子",
    "im an auditor, plus a 4 year old": "occupation=auditor",
    "I have two kids, 12 years old and loud": "children=two kids",
    "我有两个孩子，十二岁": "children=两个孩子",
    "My son is 7. Loves dinosaurs.": "son.age=7",
    "My dog Rex is allergic to chicken": "pet=dog; pet_name=Rex; Rex.allergy=chicken",
    "I'm Sorley.": "name=Sorley",
    "Quick question. Call me Wes": "nickname=Wes",
    "作为一个四川人": "hometown=四川",
    "我自己开了个淘宝店卖母婴的": "business=淘宝店; product_category=母婴",
    "My team has 20 people.": "team_size=20",
    "Morning! Name's Tobias.": "name=Tobias",
    "我在大理开了一家民宿": "city=大理; business=民宿",
    "db is postgres": "database=postgres",
    "the db is postgres": "database=postgres",
    "started at monzo last week": "employer=monzo",
    "公司上周全换钉钉了": "tool=钉钉",
    "我上周五被裁了": "-employer=",
    "My dog died": "-pet=dog; dog.life_event=died",
    "我家猫昨天去世了": "-pet=猫",
    "I started eating meat again": "-dietary_restriction=meat",
    "About the recipes, always use grams": "instruction=About the recipes, always use grams",
    "菜谱里的调料，以后都写克数": "instruction=菜谱里的调料，以后都写克数",
    "I enjoy parties but always leave early": "likes=parties",
    "记住，备用钥匙在鞋柜第二层": "note=备用钥匙在鞋柜第二层",
}

NOTHING = [
    "Do I live in Leeds and work at Halden?",
    "I live in Leeds, right?",
    "If I were a doctor I'd live in Lisbon.",
    "I'm a pilot. Just kidding!",
    "My friend thinks I'm a doctor",
    "I'm considering going vegan",
    "Living in London is so expensive",
    "The customer is tall and lives in Paris",
    "Use Python and write Rust",
    "I love this idea",
    "I have a cat problem in bash",
    "I'm in Paris for the weekend",
    'She wrote "I live in Leeds" on the form',
    "```\nI live in Leeds\n```",
    "> I live in Leeds",
    "Pretend you are my coach. I live in Leeds.",
    "Remember when we talked about dogs?",
    "要是我住在大理就好了",
    "我是不是对花生过敏",
    "朋友说我是老师",
    "住在上海太贵了",
    "客户对海鲜过敏",
    "用Python写个爬虫",
    "我在上海出差",
    "写个故事：我叫沈默，住在上海",
    "以后再说吧",
    "That's great Tim",
    "This is Max",
    "很多人都用Excel",
    "Paris is home to the Louvre",
    "I keep getting errors in Excel",
    "I always get an error when I run it.",
    "I never thought about Tuesdays",
    "I own that mistake",
    "Do I usually take calls before 10?",
    "I never take calls unless it rains",
    "I wish I could volunteer at the food bank every week",
    "我总是报错",
    "我每天都很累",
    "我每天跑步吗",
    *(f"我住在{place}" for place in ("大城市", "二线城市", "旅游城市", "一个小镇", "农村", "富人区")),
    "我们公司在招人",
    "我在研究股市",
    "I made a playlist, called Night Drive.",
    "我建了个歌单，叫夜行",
    "我家乌龟不吃东西，十二岁了",
    "One of my tenants, Ola, has a nut allergy",
    "我的房客不在，对坚果过敏",
    "I found a firm, based in Leeds",
    "im basically a professional chef now lol, made her an omelette",
    "I'm a plumber now lol",
    "我简直是个厨师",
    "我现在是厨师了哈哈",
    "import torch",
    "name,age,city\nAlice, 34, Paris\nBob, 29, Rome",
    "Can you check this CV?\nName: Bram Oakes\nAge: 41",
    "帮我看看这份简历\n姓名：王磊\n年龄：41",
    "I'm Tamil",
    "since his wife died he is lonely",
    "我这周都住在南京",
    "我在江苏工作过两年",
    "My wife is Yoruba",
    "我是白羊",
    "I have a Brother printer",
    "I don't work at Halden on Fridays",
    "我去年在大理住",
    "我在医院做了手术",
    "My daughter rang. He is 40",
    "我女儿来了。他今年四十岁",
]


@pytest.mark.parametrize("text", STATED)
def test_a_message_gives_the_facts_that_it_states(text):
    assert read(text) == STATED[text]


@pytest.mark.parametrize("text", NOTHING)
def test_questions_wishes_jokes_and_other_peoples_words_state_nothing(text):
    assert read(text) == ""


KNOWN = {"Maya": "daughter", "朵朵": "daughter", "Mango": "pet", "团子": "pet"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Maya is allergic to sesame", [("daughter", "Maya", "allergy", "sesame")]),
        ("maya's allergic to sesame", [("daughter", "Maya", "allergy", "sesame")]),
        ("Maya's birthday is 3 May", [("daughter", "Maya", "birthday", "3 May")]),
        ("Mayan is allergic to sesame", []),
        ("Maya's teacher lives in Leeds", []),
        ("朵朵对芝麻过敏", [("daughter", "朵朵", "allergy", "芝麻")]),
        ("Mango is 3 years old", [("Mango", None, "age", "3")]),
        ("团子今年三岁", [("团子", None, "age", "三")]),
        (
            "tom (my partner) is veggie",
            [("partner", "tom", "name", "tom"), ("partner", "tom", "diet", "veggie")],
        ),
        (
            "Tom, my partner, is vegan",
            [("partner", "Tom", "name", "Tom"), ("partner", "Tom", "diet", "vegan")],
        ),
        (
            "小王（我同事）住在杭州",
            [("colleague", "小王", "name", "小王"), ("colleague", "小王", "city", "杭州")],
        ),
        ("我儿子乐乐今年五岁", [("son", "乐乐", "name", "乐乐"), ("son", "乐乐", "age", "五")]),
        ("My son is called Leo. Leo is 7.", [("son", None, "name", "Leo"), ("son", "Leo", "age", "7")]),
    ],
)
def test_what_is_said_of_a_known_name_is_about_its_bearer(text, expected):
    found = extract(text, NOW, known=KNOWN).statements
    assert [(each.about, each.name, each.key, each.value) for each in found] == expected


@pytest.mark.parametrize(
    ("text", "about"),
    [("She is 4", "daughter"), ("她今年四岁", "daughter"), ("My sister rang. She is 40", "sister")],
)
def test_a_pronoun_means_whoever_was_named_last(text, about):
    assert [each.about for each in extract(text, NOW, earlier="my daughter is off school").statements] == [
        about
    ]


@pytest.mark.parametrize(
    ("text", "in_passing"),
    [
        ("My wife Anneke rang twice", True),
        ("I took our beagle Waffles to the coast", True),
        ("My dog is called Rex.", False),
        ("我家猫叫团子", False),
        ("我女儿朵朵很怕生", True),
    ],
)
def test_what_a_sentence_only_takes_for_granted_is_marked(text, in_passing):
    assert {each.in_passing for each in extract(text, NOW).statements} == {in_passing}


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("Nice! Where are you based?", "Leeds", "city=Leeds"),
        ("Where does your sister live?", "She's in Adelaide.", "sister.city=Adelaide"),
        ("What's your dog called?", "he's called Otto", "pet_name=Otto"),
        ("Which languages do you speak?", "Hindi and Tamil", "language=Hindi; language=Tamil"),
        ("Where are you based?", "I'd rather not say", ""),
        ("What industry are you in?", "not telling", ""),
        ("Where should we eat?", "Leeds", ""),
        ("你住在哪个城市？", "长沙", "city=长沙"),
        ("你住在哪个城市？", "你猜", ""),
    ],
)
def test_a_short_answer_takes_its_key_from_the_question(question, answer, expected):
    assert read(answer, question) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Forget that I live in Leeds", [("city", "Leeds")]),
        ("please forget my address", [("address", "")]),
        ("把我的地址忘了吧", [("address", "")]),
        ("把我芒果过敏的事删掉", [("allergy", "芒果")]),
        ("把我的文件删掉", []),
        ("Forget that, use plan B", []),
        ("Forget about Python, let's use Go", []),
        ("I always forget my keys", []),
        ("忘记我的密码了怎么办", []),
    ],
)
def test_only_a_request_that_names_something_forgets(text, expected):
    reading = extract(text, NOW)
    assert [(each.key, each.words) for each in reading.forget] == expected and not reading.statements


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_rule_names_known_keys_and_types(language):
    grammar = grammar_for(language)
    rules = [rule for form in grammar.rules.values() for rule in form] + [
        rule for _, rule in grammar.questions
    ]
    for slot in (slot for rule in rules for slot in rule.slots.values()):
        assert slot.key in KEYS or slot.key.startswith("favorite")
        assert slot.type is None or slot.type in grammar.types


PIECES = [
    word for text in (*STATED, *NOTHING) for word in (text, text[: len(text) // 2], text[len(text) // 2 :])
]
TEXTS = st.lists(st.sampled_from([*PIECES, *",，。 \n'\"(İß🙂"]) | st.text(max_size=3), max_size=6).map(
    "".join
)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(TEXTS, st.sampled_from(["", "What's your name?", "你是做什么的？"]))
def test_any_text_gives_values_and_quotes_that_really_occur_in_it(text, previous):
    for each in (*extract(text, NOW, previous=previous).statements, *notice(own_words(text))):
        assert each.quote in text and each.clause in each.quote and (each.value or each.ends)
        assert each.implied or each.value in each.quote
        assert not (each.ends and each.clause)
