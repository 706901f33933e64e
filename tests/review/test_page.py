"""The page, in a real browser."""

import re
from contextlib import contextmanager
from threading import Thread

import httpx
import psutil
import pytest
import uvicorn
from selenium.webdriver import ActionChains, Keys

from pipeline.base.ports import LOOPBACK, free_port, listen
from pipeline.review.item import Item
from pipeline.review.server import make_app
from pipeline.review.session import Session
from pipeline.review.start import start_session
from tests import toy
from tests.project import Project, kill_family, wait_for
from tests.review.browser import chromium
from tests.review.support import PAYMENT, RETURNS, SHIPPING, Desk, inquiries


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@contextmanager
def served(desk, size=20, session=None):
    """The page of a trained desk, or of a session that needs no model."""
    app = make_app(session, None) if session else make_app(desk.session(size), desk.advisor())
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with listen(LOOPBACK, 0) as socket:
        thread = Thread(target=server.run, args=([socket],))
        thread.start()
        try:
            yield f"http://{LOOPBACK}:{socket.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def test_checking_with_keys_in_both_languages(tab, desk):
    queue = desk.session().queues["check"]
    first, second, third = (item.row.key for item in queue[:3])
    with served(desk) as address:
        tab.open(address)
        assert tab.texts("#text") == [queue[0].row.text]
        assert tab.texts(".choice .name")[:2] == [queue[0].suggested, queue[0].row.label]
        assert PAYMENT in tab.texts(".choice .name")  # markup, shown as text
        assert set(wait_for(lambda: tab.texts("mark"), 30)) & set(toy.CUES[queue[0].suggested])
        for key in "1ks":
            tab.press(key)
        assert desk.decided() == {first: queue[0].suggested, second: queue[1].row.label, third: None}
        assert tab.texts("#progress-text") == [f"2 of {len(queue) - 1} done · 1 skipped"]

        tab.click("#language")
        tab.open(address)
        assert tab.texts("#progress-text") == [f"{len(queue) - 1}건 중 2건 완료 · 1건 건너뜀"]
        tab.press("u")
        assert tab.key == third
        tab.click("#recent li:last-child button")
        assert (tab.key, list(desk.decided())) == (first, [second])
        # With the keyboard set to Korean, the S key types ㄴ.
        tab.browser.execute_script(
            "document.dispatchEvent(new KeyboardEvent('keydown', {key: 'ㄴ', code: 'KeyS'}))"
        )
        tab.settle()
        assert desk.decided()[first] is None
        keys = "import('./phrases.js').then(({PHRASES: p}) => arguments[0]([p.en, p.ko].map(Object.keys)))"
        english, korean = tab.browser.execute_async_script(keys)
        assert english == korean
        assert not tab.browser.get_log("browser")


def test_searching_150_classes_adding_one_and_finishing(tab, tmp_path):
    names = [f"class {number:03}" for number in range(147)]
    table = inquiries(unlabelled=6) + [[f"{name} <b>{word}</b>", name] for name in names for word in "ab"]
    desk = Desk.of(tmp_path, table).train()
    with served(desk, size=4) as address:
        tab.open(address + "/#label")
        for typed, found in [("ㄱㅎㅂ", [RETURNS]), ("뱃", [SHIPPING]), ("146 CL", [names[146]])]:
            tab.press("/")
            tab.find("#search").send_keys(typed)
            assert tab.texts("#matches li:not(.new)") == found
            tab.press(Keys.ESCAPE)
        tab.press("/", "146", Keys.ENTER)
        tab.press("/", "sku 1", Keys.ENTER)  # S, K, U and 1 are no shortcuts here
        tab.press("/", "SKU_1")
        assert tab.texts("#matches li") == ["sku 1"]
        tab.click("#matches li")
        assert list(desk.decided().values()) == [names[146], "sku 1", "sku 1"]

        skipped = tab.key
        tab.click("#skip")
        assert tab.find("#finished").is_displayed()
        tab.click("#unskip")
        assert tab.key == skipped
        tab.click(".choice")
        tab.click("#more")
        assert tab.key and tab.key not in desk.decided()


def long_texts(folder, suggested, **keys):
    """A desk with 20 classes, and a session on texts of 5,000 characters for which `suggested` are suggested."""
    names = ["기쁨", "행복", "card_arrival", *(f"감정 {number}" for number in range(17))]
    table = [[f"{name} 글 {number}", name] for name in names for number in range(3)]
    desk = Desk.of(
        folder, table + [[f"{word} 문의입니다. " * 500, ""] for word in ("배송", "환불", "결제")], **keys
    )
    desk.prepare()
    file = desk.corrections_file()
    likely = {name: 0.9 - place / 10 for place, name in enumerate(names[2:11])}
    rows = [row for row in file.dataset.rows.values() if not row.label]
    items = [Item(row, "unlabelled", "\n".join(sorted(names[2:][:suggested])), likely) for row in rows]
    return desk, Session(file, [], items, 20)


def test_several_labels(tab, tmp_path):
    desk, session = long_texts(tmp_path, suggested=18, label_separator="|")

    def ticked():
        return tab.texts("[aria-pressed=true] .name")

    with served(desk, session=session) as address, tab.sized(1366, 635):
        tab.open(address)
        key = tab.key
        assert ticked() == ["card_arrival", "감정 0", "감정 1"]
        assert not tab.out_of_reach(".choice, #search, #actions button")
        tab.press("0", Keys.ENTER)
        assert not ticked()
        assert "at least one" in tab.find("#alert").text

        tab.press("/", "감정")
        result = tab.find("#matches li:nth-child(5)")
        over_a_class = ActionChains(tab.browser, duration=0).move_to_element_with_offset(result, -200, 0)
        over_a_class.double_click().perform()
        assert ticked() == ["감정 12"]
        tab.press("/", "기쁨,행복")
        assert tab.texts("#matches li") == ["Tick “기쁨”, “행복”"]
        tab.press(Keys.ENTER)
        tab.press("/", "new|Card Arrival", Keys.ENTER)
        tab.press("2")
        assert not desk.lines()
        tab.press(Keys.ENTER)
        assert desk.decided() == {key: "card_arrival\nnew\n감정 0\n감정 12\n기쁨\n행복"}


def test_a_long_text_on_a_small_screen_and_typing_hangul(tab, tmp_path):
    desk, session = long_texts(tmp_path, suggested=1)
    with served(desk, session=session) as address, tab.sized(1366, 635):
        tab.open(address)
        assert not tab.out_of_reach(".choice, #search, #actions button")
        tab.press("/", "card arrival")
        assert tab.texts("#matches li") == ["card_arrival"]
        tab.press(Keys.ESCAPE, "/", "기쁨,행복", Keys.ENTER)
        assert "one class" in tab.find("#alert").text

        tab.press("/")
        for stage in ("ㅎ", "해", "행"):
            tab.compose(stage)
            assert tab.texts("#matches li:not(.new)") == ["행복"]
        # The Enter that ends a syllable, as Chromium and then Safari send it, picks nothing.
        enter = {"type": "rawKeyDown", "key": "Enter", "code": "Enter"}
        tab.browser.execute_cdp_cmd("Input.dispatchKeyEvent", enter)
        tab.browser.execute_cdp_cmd("Input.insertText", {"text": "행"})
        tab.browser.execute_cdp_cmd("Input.dispatchKeyEvent", {**enter, "windowsVirtualKeyCode": 229})
        tab.settle()
        assert (tab.find("#search").get_property("value"), desk.lines()) == ("행", [])
        tab.press(Keys.ENTER)
        tab.press("/")
        tab.compose("ㄱ", "기")
        tab.click("#matches li")
        assert list(desk.decided().values()) == ["행복", "기쁨"]
        assert tab.find("#search").get_property("value") == ""


def test_the_first_day_makes_classes_from_typical_rows_and_then_audits(tab, tmp_path):
    truth = dict(toy.rows(120))
    desk = Desk.of(tmp_path / "desk", [[text] for text in truth], ["text"])
    desk.prepare()
    with served(desk, session=start_session(desk.workspace, desk.corrections_file(), None, 3)) as address:
        tab.open(address)
        assert not tab.texts(".choice")
        assert not tab.find("#tab-audit").is_displayed()
        stood_for = 0
        for _ in range(3):
            stood_for += int(re.search(r"\d+", tab.find("#reason").text)[0])
            label = truth[tab.find("#text").text]
            assert [truth[text] for text in tab.texts("#examples li")] == [label] * 3
            tab.press(
                *([] if tab.browser.switch_to.active_element == tab.find("#search") else ["/"]),
                label,
                Keys.ENTER,
            )
    assert stood_for == len(truth)
    assert sorted(desk.decided().values()) == sorted(toy.CUES)

    desk.prepare()
    with served(desk, session=start_session(desk.workspace, desk.corrections_file(), None, 3)) as address:
        tab.open(address)
        tab.click("#tab-audit")
        assert sorted(tab.texts(".choice .name")) == sorted(toy.CUES)
        assert not tab.texts(".choice .tag")
        key = tab.key
        tab.press("1")
    desk.prepare()
    assert desk.prepared("reviewed.json")["audited"] == [key]


def test_two_people_get_different_rows_and_undo_only_their_own(tab, desk):
    with served(desk) as address:
        tab.open(address)
        mine = tab.key
        tab.find("#reviewer").send_keys("first", Keys.ENTER)
        tab.press("1")
        showing = tab.key
        with tab.beside(address):
            theirs = tab.key
            assert theirs not in (mine, showing)
            tab.press("u")
            tab.find("#reviewer").clear()
            tab.find("#reviewer").send_keys("second", Keys.ENTER)
            tab.press("1")
        assert [(line["key"], line["reviewer"]) for line in desk.lines()] == [
            (mine, "first"),
            (theirs, "second"),
        ]

        desk.decide({showing: "from a sheet"})
        tab.press("2")
        assert "another tab" in tab.find("#alert").text
        tab.press("u")
        tab.press("u")
        assert (tab.key, list(desk.decided())) == (mine, [theirs, showing])

        tab.press("1")
        desk.decide({mine: "later"})
        tab.press("u")  # from a page that doesn't know of that yet
        assert "nothing was undone" in tab.find("#alert").text
        assert desk.decided()[mine] == "later"


def test_the_command_binds_to_loopback_and_choices_outlast_kill_9(tab, desk):
    command = ("munseo", "review", "set", "--port", free_port())
    with Project(desk.root).started(*command) as (process, output):
        address = wait_for(lambda: re.search(r"http://\S+", output()))[0]
        assert {each.laddr.ip for each in psutil.Process(process.pid).net_connections()} == {LOOPBACK}
        tab.open(address)
        tab.press("1")
        kill_family(process)
    waiting = tab.key
    tab.press("1")
    assert "not saved" in tab.find("#alert").text
    assert (tab.key, len(desk.lines())) == (waiting, 1)
    with Project(desk.root).started(*command) as (_, output):
        wait_for(lambda: address in output())
        tab.press("1")
        assert tab.texts("#progress-text")[0].startswith("2 of")
        assert not tab.find("#alert").is_displayed()


def test_writes_come_only_from_the_page_and_bad_ones_change_nothing(desk):
    key = desk.session().queues["check"][0].row.key
    good = {"key": key, "labels": [SHIPPING]}
    with served(desk) as address, httpx.Client(base_url=address, trust_env=False) as client:

        def decide(message, **headers):
            return client.post("/api/decide", json=message, headers=headers)

        for origin in ("null", "http://example.com", f"http://{LOOPBACK}:1"):
            assert decide(good, origin=origin).status_code == 403
        assert decide(good).status_code == 403
        assert decide(good, host="example.com", origin="http://example.com").status_code == 403
        assert client.get("/", headers={"host": "localhost.example.com"}).status_code == 403
        assert "frame-ancestors 'none'" in client.get("/").headers["content-security-policy"]
        for labels, status in [([" "], 400), ([SHIPPING, RETURNS], 400), (7, 400), (["a" * 200_000], 413)]:
            assert decide({**good, "labels": labels}, origin=address).status_code == status
        assert decide({**good, "key": "k0"}, origin=address).status_code == 409
        assert not desk.lines()
        assert decide(good, origin=address).status_code == 200
        assert desk.decided() == {key: SHIPPING}

        desk.workspace.corrections("set").write_text("<<<<<<< HEAD\n")
        assert "line 1" in decide(good, origin=address).json()["detail"]
        assert desk.workspace.corrections("set").read_text() == "<<<<<<< HEAD\n"


def test_context_is_shown_as_text(tab, tmp_path):
    table = [[*row, f"<b>{row[0]}</b>", ""] for row in inquiries(60, 10)]
    keys = {"context": ["before", "memo"], "clean": {"html": False}}
    desk = Desk.of(tmp_path / "desk", table, ("text", "label", "before", "memo"), **keys).train()
    with served(desk) as address:
        tab.open(address)
        [text] = tab.texts("#text")
        assert tab.texts("#context dt, #context dd") == ["before", f"<b>{text}</b>"]
