"""A real Chromium on the review page."""

import os
import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By

from tests.project import wait_for

_QUIET = """headless disable-gpu disable-quic no-first-run
    disable-background-networking disable-component-update disable-sync"""


@contextmanager
def chromium(profile):
    binary = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    driver = shutil.which("chromedriver")
    if not binary or not driver:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Chromium and chromedriver are not on PATH")
    os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    for flag in (*_QUIET.split(), "window-size=1280,860", "lang=en-US", f"user-data-dir={profile}"):
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield Tab(browser)


class Tab:
    """Each step returns once the page has its answer."""

    def __init__(self, browser):
        self.browser = browser

    def open(self, address):
        self.browser.get("about:blank")
        self.browser.get(address)
        self.settle()

    def settle(self):
        wait_for(lambda: self.browser.execute_script("return document.body.ariaBusy") == "false", 30)

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)"
        return self.browser.execute_script(script, selector)

    def press(self, *keys):
        ActionChains(self.browser, duration=0).send_keys(*keys).perform()
        self.settle()

    def click(self, selector):
        self.find(selector).click()
        self.settle()

    @contextmanager
    def beside(self, address):
        """Work in a second window, which is closed afterwards."""
        own = self.browser.current_window_handle
        self.browser.switch_to.new_window("window")
        try:
            self.open(address)
            yield
        finally:
            self.browser.close()
            self.browser.switch_to.window(own)

    @contextmanager
    def sized(self, width, height):
        """With a page of exactly this size."""
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        try:
            yield
        finally:
            self.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    def out_of_reach(self, selector):
        """The ids or texts of the shown elements that are covered, or that one would have to scroll to."""
        script = """return [...document.querySelectorAll(arguments[0])].filter(node => {
            const box = node.getBoundingClientRect();
            const hit = y => node.contains(document.elementFromPoint(box.right - 12, y));
            return box.height && !(hit(box.top + 2) && hit(box.bottom - 2));
        }).map(node => node.id || node.textContent)"""
        return self.browser.execute_script(script, selector)

    def compose(self, *stages):
        """Type one Hangul syllable as an input method does, and leave it unfinished."""
        for text in stages:
            caret = {"selectionStart": len(text), "selectionEnd": len(text)}
            self.browser.execute_cdp_cmd("Input.imeSetComposition", {"text": text, **caret})

    @property
    def key(self):
        """Of the row that is shown."""
        return self.find("#card").get_attribute("data-key")
