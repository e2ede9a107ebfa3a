"""Headless Chromium, through Selenium and ChromeDriver."""

import json
import os
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import (ElementClickInterceptedException,
                                        ElementNotInteractableException,
                                        StaleElementReferenceException)
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.virtual_authenticator import VirtualAuthenticatorOptions

from .system import PATIENCE, free_port, need, wait_for

FLAGS = [
    "--headless=new", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
    "--no-proxy-server", "--window-size=1280,900", "--lang=en-US", "--force-prefers-reduced-motion",
    # A page under test reaches this machine alone. Every *.test name is loopback.
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost,"
    " EXCLUDE 127.0.0.1",
]

# The visible elements that match a selector and contain a text, in shadow trees too.
FIND = """
const [selector, text] = arguments, found = [];
(function walk(root) {
    found.push(...root.querySelectorAll(selector));
    for (const node of root.querySelectorAll("*")) if (node.shadowRoot) walk(node.shadowRoot);
})(document);
return found.filter(node => node.checkVisibility() && (node.innerText ?? "").includes(text));
"""

UNSETTLED = (ElementClickInterceptedException, ElementNotInteractableException,
             StaleElementReferenceException)


class Browser:
    """Keeps its profile in folder, so another Browser there is the same one, started again.

    Use it in a `with`. `driver` is Selenium's, for whatever is not here.
    """

    def __init__(self, folder, flags=()):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        options = webdriver.ChromeOptions()
        options.binary_location = need("chromium")
        options.accept_insecure_certs = True
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        # Chromium's own sandbox refuses to start as root.
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        for flag in [*FLAGS, *as_root, f"--user-data-dir={self.folder / 'profile'}", *flags]:
            options.add_argument(flag)
        service = Service(need("chromedriver"), port=free_port(),
                          env={**os.environ, "HOME": str(self.folder)})
        self.driver = webdriver.Chrome(service=service, options=options)
        self.driver.set_script_timeout(2 * PATIENCE)
        self._console, self._network = [], []

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            if failure:
                print(f"The page, also in {self.screenshot()}:\n{self.text}\n{self.errors}")
        finally:
            self.driver.quit()

    def open(self, url):
        """Loads the page afresh, also when only the fragment differs."""
        self.driver.get("about:blank")
        self.driver.get(url)
        return self

    def run(self, script, *arguments):
        """The value that a function body returns, once settled if it is a promise."""
        return self.driver.execute_script(script, *arguments)

    @property
    def text(self):
        return self.run("return document.body?.innerText ?? ''")

    def all(self, selector, text=""):
        return self.run(FIND, selector, text)

    def find(self, selector, text="", timeout=PATIENCE):
        return wait_for(lambda: self.all(selector, text), f"{selector} with {text!r}", timeout)[0]

    def wait_text(self, text, timeout=PATIENCE):
        wait_for(lambda: text in self.text, f"{text!r} on the page", timeout)

    def click(self, selector, text=""):
        self._act(selector, text, lambda element: element.click())

    def type(self, selector, keys):
        self._act(selector, "", lambda element: element.send_keys(keys))

    def _act(self, selector, text, action):
        def attempt():
            try:
                for element in self.all(selector, text):
                    if element.is_enabled():
                        action(element)
                        return True
            except UNSETTLED:
                pass
            return False

        wait_for(attempt, f"a usable {selector} with {text!r}")

    def add_authenticator(self, verified=True):
        """A virtual passkey device. WebAuthn needs a name, so open localhost, not 127.0.0.1."""
        options = VirtualAuthenticatorOptions()
        options.transport = options.Transport.INTERNAL
        options.has_resident_key = options.has_user_verification = True
        options.is_user_verified = verified
        self.driver.add_virtual_authenticator(options)

    def resize(self, width, height):
        """Of the page itself, which may be narrower than a window can be."""
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600})

    def prefer(self, scheme):
        """Sets the system's colour scheme: "light" or "dark"."""
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def screenshot(self, path=None):
        path = path or self.folder / "page.png"
        self.driver.save_screenshot(str(path))
        return path

    @property
    def errors(self):
        """The console's errors so far: exceptions, failed loads and breaches of the CSP."""
        self._console += self.driver.get_log("browser")
        return [entry["message"] for entry in self._console if entry["level"] == "SEVERE"]

    def network(self, event):
        """The params of each DevTools event Network.EVENT so far."""
        self._network += [json.loads(entry["message"])["message"]
                          for entry in self.driver.get_log("performance")]
        return [seen["params"] for seen in self._network if seen["method"] == f"Network.{event}"]

    def frames(self, direction="Received"):
        """The WebSocket messages that were "Sent" or "Received" so far, as JSON."""
        return [json.loads(frame["response"]["payloadData"])
                for frame in self.network(f"webSocketFrame{direction}")]
