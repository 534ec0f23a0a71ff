"""Headless Chromium, which can resolve no host's name."""

import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        for flag in FLAGS:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        super().__init__(service=Service(shutil.which("chromedriver")), options=options)
        self.emulate()

    def emulate(self, width=1280, height=800, scheme="light"):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.execute_cdp_cmd(
            "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        )

    def settle(self):
        shown = "return document.querySelector('main')?.dataset.shown === location.hash"
        WebDriverWait(self, 60, 0.02).until(lambda _: self.execute_script(shown))

    def visit(self, address):
        self.get("about:blank")
        self.get(address)
        self.settle()

    def one(self, selector):
        return self.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)", selector
        )

    def follow(self, text):
        self.find_element(By.PARTIAL_LINK_TEXT, text).click()
        self.settle()

    def chart(self, expression):
        return self.execute_script(f"const chart = Object.values(Chart.instances)[0]; return {expression}")
