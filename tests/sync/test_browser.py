"""The browser client in Chromium, on another origin than the hub's."""

import time

import pytest
from playwright.sync_api import Error as BrowserError

from support.application import OPEN, application
from tests.sync.replicas import ago


class Browser:
    def __init__(self, context, app, options):
        self.context, self.app, self.options = context, app, options
        self.page = context.new_page()
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.load()

    def load(self, **options):
        self.page.goto(self.app.origin)
        self.page.evaluate(OPEN, self.options | options)

    def run(self, script, *arguments):
        return self.page.evaluate(f"async ([a, b]) => {script}", list(arguments))

    def sync(self):
        self.run("memory.sync()")

    def failure(self, script, *arguments):
        return self.run(f"(async () => {script})().then(() => null, (error) => error.code)", *arguments)

    def facts(self):
        return comparable(self.run("memory.list({ kinds: ['fact'] })"))

    def found(self, query):
        return [each["text"] for each in self.run("memory.search(a)", query)["results"]]

    def until(self, condition):
        self.page.wait_for_function(f"() => {condition}", timeout=60_000)

    def databases(self):
        return self.run("(await indexedDB.databases()).length")


def comparable(facts):
    fields = ("key", "value", "context", "pinned", "metadata", "version")
    return {fact["id"]: {name: fact[name] for name in fields} for fact in facts}


def values(facts):
    return sorted(fact["value"] for fact in (facts.values() if isinstance(facts, dict) else facts))


@pytest.fixture
def app(live_project):
    with application(live_project.admin.client) as running:
        yield running


@pytest.fixture
def agent(live_project):
    return live_project.agent


@pytest.fixture
def device(browser, hub, app):
    made = []

    def open_one(context=None, **options):
        options = {"url": hub.url, "userId": "ida", "autoSync": False, **options}
        made.append(Browser(context or browser.new_context(), app, options))
        return made[-1]

    yield open_one
    for each in made:
        each.context.close()
    assert [error for each in made for error in each.errors] == []


@pytest.mark.parametrize("first", [0, 1])
def test_two_browsers_edit_offline_and_end_equal_to_the_server(agent, device, first):
    stated = {"city": "Porto", "employer": "Halden", "team_size": "3", "industry": "retail"}
    ids = {key: agent.state(key, value)["id"] for key, value in stated.items()}
    browsers = laptop, phone = device(), device()
    for each in browsers:
        each.sync()
        each.context.set_offline(True)
    laptop.run("memory.update(a, { value: 'Ghent', metadata: { floor: 2 } })", ids["city"])
    laptop.run("memory.update(a, { value: 'Quillon' })", ids["employer"])
    laptop.run("memory.forget(a)", ids["team_size"])
    phone.run("memory.update(a, { value: '苏州', pinned: true })", ids["city"])
    phone.run("memory.update(a, { value: '电商' })", ids["industry"])
    phone.run("memory.update(a, { value: '40' })", ids["team_size"])
    phone.run("memory.remember({ key: 'hobby', value: 'chess' })")
    assert laptop.failure("memory.sync()") == "offline"
    assert values(laptop.facts()) == ["Ghent", "Quillon", "retail"]
    for each in (browsers[first], browsers[1 - first], browsers[first]):
        each.context.set_offline(False)
        each.sync()
    server = comparable(agent.facts())
    assert laptop.facts() == phone.facts() == server
    assert values(server) == ["Quillon", "chess", "电商", "苏州"]
    assert (server[ids["city"]]["pinned"], server[ids["city"]]["metadata"]) == (True, {"floor": 2})
    assert "Ghent" in values(agent.get(f"/facts/{ids['city']}/history")["results"])
    assert laptop.run("memory.status.unsent") == phone.run("memory.status.unsent") == 0


# Requests are lost, lose their replies, arrive twice, or arrive again much later.
STORM = """{
  let state = a;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const pick = (list) => list[Math.floor(random() * list.length)];
  const [real, delayed] = [window.fetch, []];
  let stormy = true;
  window.fetch = async (address, request = {}) => {
    if (!stormy || !address.includes("/sync")) return real(address, request);
    const [luck, send] = [random(), () => real(address, { ...request, signal: null })];
    if (request.method === "POST" && luck < 0.5) delayed.push(send);
    if (luck < 0.1) throw new TypeError("lost");
    if (luck < 0.25) await send();
    const reply = await send();
    if (luck > 0.9) throw new TypeError("reply lost");
    return reply;
  };
  const replicas = [memory, await openOne({ name: "second" }), await openOne({ name: "third" })];
  stormy = false;
  for (const replica of replicas) await replica.sync();
  stormy = true;
  const forgotten = [];
  for (let step = 0; step < 60; step++) {
    const [replica, luck] = [pick(replicas), random()];
    const id = pick(replica.list().sort((x, y) => x.key.localeCompare(y.key)))?.id;
    const metadata = { [pick("xy")]: pick([step, null]) };
    const edits = [{ value: `v${step}` }, { pinned: random() < 0.5 }, { metadata }];
    const key = pick(["thing_0", `new_${step}`]);
    if (luck < 0.25) await replica.sync().catch((error) => { if (error.code !== "offline") throw error; });
    else if (luck < 0.32) await delayed.splice(Math.floor(random() * delayed.length), 1)[0]?.();
    else if (luck < 0.42 || !id) await replica.remember({ key, value: `n${step}` });
    else if (luck < 0.48) await replica.forget(forgotten[forgotten.push(id) - 1]);
    else await replica.update(id, pick(edits));
  }
  stormy = false;
  for (const replica of replicas) await replica.sync();
  for (const send of delayed) await send();
  for (const replica of replicas) await replica.sync();
  const left = replicas.flatMap((each) => [...each.refused(), ...Array(each.status.unsent)]);
  return { held: replicas.map((each) => each.list()), left, forgotten };
}"""


@pytest.mark.parametrize("seed", [20_260_101, 77_777_777])
def test_three_replicas_converge_through_losses_duplicates_and_delays(agent, device, seed):
    for number in range(4):
        agent.state(f"thing_{number}", "first")
    ended = device().run(STORM, seed)
    server = comparable(agent.facts())
    assert [comparable(each) for each in ended["held"]] == [server] * 3
    assert ended["left"] == [] and server.keys().isdisjoint(ended["forgotten"])
    assert max(fact["version"] for fact in server.values()) > 2


def test_the_socket_brings_changes_and_a_renewed_token_keeps_them_coming(agent, app, device):
    app.token_seconds = 2
    laptop = device(autoSync=True)
    agent.state("city", "Porto")
    laptop.until("memory.list()[0]?.value === 'Porto'")
    time.sleep(2)
    started = time.monotonic()
    agent.state("city", "Ghent")
    laptop.until("memory.list()[0]?.value === 'Ghent'")
    assert time.monotonic() - started < 50  # so it was not the poll that comes once a minute


def test_the_replica_is_encrypted_outlasts_a_reload_and_is_searched_offline(agent, device):
    said = ["We went hiking and bought two kettles", "下周三去苏州验收新仓库", "The café opens at nine"]
    agent.say(*({"role": "assistant", "content": text} for text in said))
    laptop = device()
    laptop.sync()
    laptop.run("memory.remember({ key: 'note', value: 'Unsent saffron' })")
    laptop.load()
    laptop.context.set_offline(True)
    for query, at in {
        "what did I buy?": 0,
        "hike kettle": 0,
        "仓库": 1,
        "苏州仓库在哪里": 1,
        "库": 1,
        "ＣＡＦＥ": 2,
    }.items():
        assert laptop.found(query) == [said[at]], query
    assert laptop.found("saffron") == ["note: Unsent saffron"] and laptop.found("the zebra") == []
    raw = laptop.run("""{
      const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
      const database = await done(indexedDB.open((await indexedDB.databases())[0].name));
      const table = (name) => database.transaction(name).objectStore(name);
      const key = await done(table("own").get("key"));
      const envelopes = await done(table("entries").getAll());
      const stored = envelopes.map(({ data }) => new TextDecoder().decode(data));
      return { stored, exported: await crypto.subtle.exportKey("raw", key).then(() => true, () => false) };
    }""")
    assert len(raw["stored"]) >= 5 and not raw["exported"]
    assert not any(word in "".join(raw["stored"]) for word in ("kettle", "苏州", "saffron", "mhd1_"))


def test_device_only_mode_makes_no_request_until_the_person_uploads(live_project, device):
    laptop, requests = device(deviceOnly=True, autoSync=True), []
    laptop.context.on("request", lambda request: requests.append(f"{request.url} {request.post_data}"))
    laptop.page.on("websocket", lambda socket: requests.append(socket.url))
    kept = laptop.run("memory.remember({ key: 'city', value: 'Quillon' })")
    laptop.run("memory.update(a, { value: 'Porto' })", kept["id"])
    laptop.run("memory.forget((await memory.remember({ key: 'note', value: 'Quillon' })).id)")
    laptop.run("memory.remember({ kind: 'message', session_id: 's', role: 'user', content: '你好 saffron' })")
    laptop.run("memory.setRetention(30)")
    laptop.sync()
    assert laptop.found("porto") == ["city: Porto"] and requests == []
    laptop.run("memory.setDeviceOnly(false)")
    laptop.sync()
    assert requests and not any("Porto" in each or "saffron" in each for each in requests)
    assert laptop.run("memory.status.local") == 2
    laptop.run("memory.upload()")
    assert values(live_project.agent.facts()) == ["Porto"]
    assert [each["content"] for each in live_project.agent.messages(session_id="s")] == ["你好 saffron"]
    assert laptop.run("memory.get(a)", kept["id"])["version"] == 1
    assert not any("Quillon" in each for each in requests)


@pytest.mark.parametrize("reason", ["erased", "device_revoked"])
def test_the_replica_is_wiped_on_next_contact_with_nothing_sent(live_project, agent, device, reason):
    agent.state("city", "Porto")
    laptop = device()
    laptop.sync()
    other_tab = device(laptop.context)
    laptop.run("memory.remember({ key: 'note', value: 'Unsent' })")
    admin = live_project.admin
    if reason == "erased":
        admin.post("/users/erase", user_id="ida")
    else:
        admin.delete(f"/devices/{admin.get('/devices', user_id='ida')['results'][0]['id']}")
    assert laptop.failure("memory.sync()") == reason
    other_tab.until("events.length")
    assert laptop.run("events") == [{"type": "wipe", "reason": reason}] and laptop.databases() == 0
    assert other_tab.failure("memory.list()") == "closed"
    assert "Unsent" not in values(agent.facts())


def test_a_capped_replica_drops_the_least_recently_used_and_asks_the_server(agent, device):
    words = ["saffron", "juniper", "walnut", "thimble"]
    ids = {word: agent.state(f"thing_{at}", word)["id"] for at, word in enumerate(words)}
    laptop = device(maxBytes=2_900)
    laptop.sync()
    assert values(laptop.facts()) == sorted(words)
    agent.state("thing_4", "lantern")
    laptop.run("memory.get(a)", ids["saffron"])
    laptop.sync()
    assert values(laptop.facts()) == ["lantern", "saffron", "thimble", "walnut"]
    laptop.context.set_offline(True)
    assert laptop.run("memory.search('juniper')") == {"results": [], "complete": False}
    laptop.context.set_offline(False)
    answer = laptop.run("memory.search('juniper')")
    assert answer["complete"] and answer["results"][0]["id"] == ids["juniper"]
    assert "juniper" in values(laptop.facts()) and laptop.run("memory.status.bytes") <= 2_900


def test_a_full_store_is_a_clear_error_and_drops_nothing_unsent(agent, app, browser, hub):
    agent.state("city", "Porto")
    context = browser.new_context()
    holder = context.new_page()
    holder.goto(app.origin)
    session = context.new_cdp_session(holder)
    session.send("Storage.overrideQuotaForOrigin", {"origin": app.origin, "quotaSize": 600_000})
    laptop = Browser(context, app, {"url": hub.url, "userId": "ida", "autoSync": False})
    laptop.sync()
    saved = 0
    with pytest.raises(BrowserError, match="no room left"):
        while saved < 100:
            laptop.run(
                "void await memory.remember({ key: `thing_${a}`, value: 'long '.repeat(10_000) })", saved
            )
            saved += 1
    assert saved and laptop.run("memory.status.unsent") == saved
    session.send("Storage.overrideQuotaForOrigin", {"origin": app.origin})
    laptop.load()
    assert laptop.run("memory.list().filter((each) => each.unsent).length") == saved
    context.close()


def test_an_applications_own_rule_merges_a_clash(agent, device):
    fact = agent.state("shopping", "milk")
    laptop = device()
    laptop.run("""{
      const merge = ({ path, base, mine, theirs }) =>
        (path === "/value" ? `${theirs}+${mine}/${base}` : undefined);
      memory.close();
      memory = await openOne({ merge });
    }""")
    laptop.sync()
    laptop.run("memory.update(a, { value: 'eggs', metadata: { by: 'laptop' } })", fact["id"])
    agent.patch(f"/facts/{fact['id']}", value="tea", metadata={"by": "agent"})
    laptop.sync()
    (merged,) = agent.facts()
    assert (merged["value"], merged["metadata"]) == ("tea+eggs/milk", {"by": "agent"})
    assert [(each["type"], each["lost"][0]["path"]) for each in laptop.run("events")] == [
        ("conflict", "/metadata/by")
    ]


def test_the_switch_and_the_retention_setting_reach_the_server_and_other_devices(agent, device):
    agent.state("city", "Porto", occurred_at=ago(days=90))
    laptop, phone = device(), device()
    laptop.run("memory.remember({ key: 'hobby', value: 'chess' })")
    laptop.run("Promise.all([memory.setEnabled(false), memory.setRetention(30)])")
    assert laptop.failure("memory.remember({ key: 'note', value: 'x' })") == "paused"
    laptop.sync()
    phone.run("memory.remember({ key: 'note', value: 'Too late' })")
    phone.sync()
    assert values(laptop.facts()) == values(agent.facts()) == ["chess"]
    assert phone.run("[memory.status.enabled, memory.status.retentionDays]") == [False, 30]
    assert phone.run("memory.refused()[0].error.code") == "paused"
    phone.run("Promise.all([memory.setEnabled(true), memory.retry()])")
    phone.sync()
    assert values(agent.facts()) == ["Too late", "chess"]


def test_a_refused_change_is_kept_and_holds_up_no_other(agent, device):
    laptop = device()
    laptop.run("memory.remember({ key: 'note', value: 'x', colour: 'red' })")
    laptop.run("memory.remember({ key: 'city', value: 'Porto' })")
    laptop.sync()
    laptop.load()
    (refusal,) = laptop.run("memory.refused()")
    assert "colour" in refusal["error"]["field"] and values(agent.facts()) == ["Porto"]


def test_a_cursor_that_is_too_old_starts_afresh_and_keeps_the_outbox(live_project, agent, device):
    gone, kept = agent.state("city", "Porto"), agent.state("employer", "Halden")
    laptop = device()
    laptop.sync()
    laptop.run("memory.update(a, { value: 'Quillon' })", kept["id"])
    agent.delete(f"/facts/{gone['id']}")
    live_project.admin.patch("/policy", include_implicit=False)  # Another way of reading voids every cursor.
    statuses = []
    laptop.page.on("response", lambda response: statuses.append(response.status))
    laptop.sync()
    assert 410 in statuses and laptop.facts() == comparable(agent.facts())
    assert values(laptop.facts()) == ["Quillon"]


def test_two_tabs_share_one_replica_and_lose_no_change(agent, device):
    one = device()
    other = device(one.context)
    for name, tab in (("one", one), ("other", other)):
        tab.run("[1, 2, 3, 4].forEach((n) => memory.remember({ key: `${a}_${n}`, value: a }))", name)
    for tab in (one, other):
        tab.until("memory.list().length === 8")
    other.sync()
    one.until("memory.status.unsent === 0")
    assert len(agent.facts()) == 8


def test_an_unlisted_origin_gets_nothing(live_project, agent, device):
    agent.state("city", "Porto")
    live_project.admin.patch("/policy", device_origins=[])
    laptop = device()
    assert laptop.failure("memory.sync()") in ("offline", "origin_not_allowed")
    assert laptop.facts() == {}
