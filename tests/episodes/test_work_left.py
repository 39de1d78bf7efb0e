"""The work that a task leaves is there when the task is taken up again."""

import pytest

from support.plans import context, episodes, finish
from tests.episodes.test_lines import lines

OAUTH = (
    "I'm adding OAuth login to our Django app. allauth or roll our own?",
    "allauth is less work.",
    "ok let's use allauth",
    (
        "I've wired up the URLs.\n\n**Remaining work:**\n- Add the client ID to the production env\n"
        "- Write tests for the callback view. It has none.\n- Update the README\n\nWant me to go on?"
    ),
    "great, let's stop here for today. I'll do those tomorrow",
)
WECHAT = (
    "给项目加上微信登录，用 authlib 还是自己写？",
    "authlib 更省事。",
    "就用 authlib 吧",
    "回调已经接好了。\n\n剩余工作：\n1、配置生产环境的 AppID\n2、给回调写单元测试\n3、更新文档",
    "好，今天先到这",
)


def resumed(project, query, session_id):
    prompt = context(project.agent, query, session_id=session_id)["prompt"]
    return prompt.partition("<resumed_task>")[2].partition("</resumed_task>")[0]


@pytest.mark.parametrize(
    ("talk", "todos"),
    [
        (
            " | ".join(OAUTH),
            [
                "Add the client ID to the production env",
                "Write tests for the callback view.",
                "Update the README",
            ],
        ),
        (" | ".join(WECHAT), ["配置生产环境的 AppID", "给回调写单元测试", "更新文档"]),
        ("set up CI | Done.\n- [x] lint job\n- [ ] cache pip downloads | thanks", ["cache pip downloads"]),
        (
            "fix the flaky test | Found it: a shared key. | TODO: add a retry, and bump the version | Ok.",
            ["add a retry", "bump the version"],
        ),
        ("修一下超时 | 好了。 | 待办：补回归测试，升级版本号 | 好。", ["补回归测试", "升级版本号"]),
        (
            "plan the offsite | Sure. | left to do:\n- book the venue\n- dietary survey",
            ["book the venue", "dietary survey"],
        ),
        (
            "add dark mode | Done. I haven't updated the charts yet. | ok",
            ["I haven't updated the charts yet."],
        ),
        ("迁移支付模块 | 发票迁完了。回调接口还没迁。 | 好", ["回调接口还没迁。"]),
        (
            "tidy the parser | Next steps:\n1. Split the lexer\n2. Add type hints | do the first"
            " | Done.\nRemaining:\n- Add type hints | ok",
            ["Add type hints"],
        ),
        (
            "tidy up | Next steps:\n1. Split the lexer\n2. Add type hints | ok | I've added type hints.",
            ["Split the lexer"],
        ),
        ("tidy the parser | Next steps:\n1. Split the lexer\n2. Add type hints | go on | All done.", None),
        ("how do I make pancakes | Steps:\n1. Mix flour and milk\n2. Flip once | thanks", None),
        ("what is my balance | Remaining: $40 | thanks", None),
    ],
)
def test_each_piece_of_work_left_is_a_to_do(talk, todos):
    assert lines(talk).get("todos") == todos


@pytest.mark.parametrize(
    ("todo", "reply"),
    [
        ("I still need to fix the charts and update the docs tomorrow.", "Ok. | I fixed the charts. | Good."),
        ("Remind me to call the landlord tomorrow.", "I've added a reminder to call the landlord."),
        ("提醒我明天给房东打电话", "已经设好了给房东打电话的提醒。"),
    ],
)
def test_a_to_do_stays_open_if_it_is_only_half_done_or_noted(todo, reply):
    assert lines(f"tidy the site | Sure. | {todo} | {reply}")["todos"] == [todo]


@pytest.mark.usefixtures("keywords_only")
@pytest.mark.parametrize(
    ("talk", "sequel", "done", "left", "queries"),
    [
        (
            OAUTH,
            ("back to the OAuth login", "I've updated the README."),
            "Update the README",
            "Write tests for the callback view",
            [
                "continue",
                "what's next?",
                "what were my todos?",
                "let's finish the OAuth login",
                "pick up where we left off with the code",
            ],
        ),
        (
            WECHAT,
            ("继续做微信登录", "文档已经更新好了。"),
            "更新文档",
            "给回调写单元测试",
            ["继续", "还有哪些待办？", "接下来做什么", "微信登录还差什么", "接着上次的代码写"],
        ),
    ],
)
def test_to_dos_outlast_several_sessions(project, talk, sequel, done, left, queries):
    finish(project.agent, *talk)
    for number in range(3):
        assert left in resumed(project, sequel[0], f"day {number}")
        finish(project.agent, *sequel, f"{talk[0]} ({number})", sequel[1], session_id=f"day {number}")
    for query in queries:
        shown = resumed(project, query, query)
        assert left in shown and done not in shown, query


@pytest.mark.parametrize(
    ("hello", "city"),
    [("I live in Leeds and I need a running club.", "Leeds"), ("我住在杭州，帮我找个跑团。", "杭州")],
)
def test_an_episode_that_gives_the_old_city_is_outdated_after_a_move(project, hello, city):
    def outdated():
        (found,) = project.agent.recall(city, kinds=["episode"], min_score=0)
        return found["outdated"]

    finish(project.agent, hello, "Ok.")
    assert city in episodes(project.agent)[0]["goal"] and not outdated()
    project.agent.state("city", "York")
    assert outdated()
    marked = resumed(project, "let's go on with that plan", "later").splitlines()
    assert [line for line in marked if city in line and ("outdated" in line or "过时" in line)]
