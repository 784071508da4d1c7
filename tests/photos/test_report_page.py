"""report.html in headless Chromium, from the disk."""

import os
import shutil
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import numpy as np
import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from dl2g_plugin.photos.batch import run_batch
from dl2g_plugin.photos.report import write_report

FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
NAME = "<img src=x onerror=\"document.title='run'\"> & {{7*7}} #1 50% 眼镜.png"
SHOWN = (
    "return [...document.querySelectorAll('article')].filter(row => row.offsetParent).map(row => row.dataset.status)"
)


@pytest.fixture(scope="module")
def browser():
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    for flag in FLAGS.split() + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        chrome.set_window_size(1100, 800)
        yield chrome


@pytest.fixture
def batch(create, darken):
    create(f"in/{NAME}")
    Path("in/<b>empty.jpg").touch()
    return run_batch([Path("in")], Path("out"), darken)


def choose(browser, status):
    browser.find_element(By.CSS_SELECTOR, f"button[value='{status}']").click()
    return browser.execute_script(SHOWN)


def test_names_stay_text_and_the_filter_and_the_slider_work(browser, batch):
    moved = Path("out").rename("moved").absolute()
    browser.get((moved / "report.html").as_uri())
    assert [name.text for name in browser.find_elements(By.TAG_NAME, "h2")] == ["<b>empty.jpg", NAME]
    assert browser.title == "dl2g report"
    link = browser.find_element(By.CSS_SELECTOR, "h2 a").get_attribute("href")
    assert Path(url2pathname(urlparse(link).path)) == moved / NAME
    assert [choose(browser, status) for status in ("error", "", "fixed")] == [["error"], ["error", "fixed"], ["fixed"]]

    frame, seen = browser.find_element(By.CLASS_NAME, "frame"), []
    WebDriverWait(browser, 30).until(lambda _: frame.find_element(By.CLASS_NAME, "after").get_property("naturalWidth"))
    for key in (Keys.END, Keys.HOME):
        frame.find_element(By.TAG_NAME, "input").send_keys(key)
        seen.append(np.asarray(Image.open(BytesIO(frame.screenshot_as_png)).convert("RGB").resize((101, 75)), int))
    assert (seen[0] - seen[1])[25, 40] == pytest.approx([26, 51, 38], abs=5)
    assert browser.get_log("browser") == []
    assert "//" not in (moved / "report.html").read_text("utf-8")  # No address, so it needs no network.


def test_with_3000_photos_only_the_pictures_in_sight_are_loaded(browser, batch):
    record = batch.results[1].record
    write_report(Path("out"), [replace(record, status="fixed" if n % 100 else "review") for n in range(3000)])
    browser.get(batch.report.absolute().as_uri())
    laid_out = (
        "return [...document.images].filter(image => image.checkVisibility({contentVisibilityAuto: true})).length"
    )
    assert 0 < WebDriverWait(browser, 30).until(lambda _: browser.execute_script(laid_out)) < 200
    assert browser.execute_script("return [...document.images].every(image => image.loading == 'lazy')")
    assert choose(browser, "review") == ["review"] * 30
    assert len(choose(browser, "")) == 3000
