"""The console's pages, for `scripts.screenshots`."""

import itertools
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from playwright.sync_api import Page

from benchmarks.hub import Hub

PROJECT = "memoryhub-demo"
Step = str | tuple[str, str]  # something to click, or a field and what to type in it


def _at(path: str, *steps: Step) -> Callable[[Page], None]:
    def go(tab: Page) -> None:
        tab.goto(f"{tab.project_url}{path}")  # type: ignore[attr-defined]
        for step in steps:
            if isinstance(step, tuple):
                tab.locator(step[0]).first.fill(step[1])
            else:
                tab.locator(step).first.click()
                tab.wait_for_load_state("networkidle")
                tab.wait_for_timeout(700)

    return go


def pages(user_id: str, query: str) -> dict[str, Callable[[Page], None]]:
    person: tuple[Step, ...] = (("[name=user_id]", user_id), ".find button")
    reveal = "[data-row] [data-key=r]"
    return {
        "queue": _at("queue"),
        "queue-selected": _at("queue", "[data-pick]", ".picked-bar [data-key=c]"),
        "revealed": _at("queue", reveal, ("[name=reason]", "Ticket 4182"), "dialog .primary"),
        "alerts": _at("alerts"),
        "audit": _at("audit?action=reading&min_level=2"),
        "audit-all": _at("audit"),
        "event": _at("audit?action=reveal", ".events .plain"),
        "receipts": _at("receipts"),
        "receipt": _at("receipts", "tbody a"),
        "report": _at("audit/report"),
        "people": _at("people"),
        "person": _at("people", *person),
        "person-history": _at("people", *person, "[href='?tab=timeline']"),
        "person-readers": _at("people", *person, "[href='?tab=readers']"),
        "conversation": _at("people", *person, "[href='?tab=sessions']", ".rows .row-link"),
        "episode": _at("people", *person, "[href='?tab=episodes']", ".rows .row-link"),
        "memory": _at("people", *person, "[href='?tab=timeline']", ".timeline li:not(.current) a"),
        "erase": _at("people", *person, "[href$='/erase']"),
        "lab": _at("lab", ("[name=query]", query), person[0], ".lab button"),
        "policy": _at("policy"),
        "policy-retention": _at("policy?tab=retention"),
        "policy-access": _at("policy?tab=access"),
        "policy-decay": _at("policy?tab=decay"),
        "policy-preview": _at("policy?tab=decay", ("[name=preference]", "180"), "#policy .primary"),
        "policy-presets": _at("policy?tab=presets"),
        "policy-preset": _at("policy?tab=presets", "[value=finance_government]"),
        "keys": _at("keys"),
        "new-key": _at("keys", ".page-head .primary"),
        "staff": _at("staff"),
        "jobs": _at("jobs"),
        "account": _at("../account"),
        "add-app": _at("../account/app"),
        "overview": _at(""),
    }


def hire(hub: Hub) -> str:
    """The password of `dana`, who holds both roles. Someone is erased too, so that there is a receipt."""
    with hub.client(hub.key(PROJECT, scopes="write,erase")) as backend:
        backend.post("/api/v1/facts", json={"user_id": "gone", "key": "city", "value": "Porto"})
        backend.post("/api/v1/users/erase", json={"user_id": "gone"}).raise_for_status()
    roles = ["--role", "admin", "--role", "reviewer"]
    return hub.call("staff", "create", "dana", "--project", PROJECT, *roles).strip()


def sign_in(tab: Page, url: str, password: str) -> None:
    tab.goto(f"{url}/console/")
    tab.fill("[name=login]", "dana")
    tab.fill("[name=password]", password)
    tab.click("main .primary")
    tab.wait_for_url("**/console/*-*/")
    tab.project_url = tab.url  # type: ignore[attr-defined]


@contextmanager
def traffic(hub: Hub) -> Iterator[None]:
    """Real writes and recalls meanwhile, so that the overview has something to plot."""
    stop, chance = threading.Event(), random.Random(1)
    key = hub.call("key", "create", "--project", PROJECT, "--name", "Shop assistant").strip()

    def run() -> None:
        with hub.client(key) as agent:
            for number in itertools.takewhile(
                lambda _: not stop.wait(chance.uniform(0.5, 4)), itertools.count()
            ):
                who = {"user_id": f"shopper-{number % 3}"}
                turn = {"role": "user", "content": f"Where is my parcel number {number}?"}
                if chance.random() < 0.35:
                    agent.post("/api/v1/messages", json={**who, "session_id": "shop", "messages": [turn]})
                else:
                    agent.post("/api/v1/recall", json={**who, "query": "parcel"})

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
