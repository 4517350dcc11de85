"""The web page, in headless Chromium, against a real server on this machine's loopback."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from audio import RATE, quiet, voice
from selenium import webdriver
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

pytestmark = pytest.mark.skipif(
    not shutil.which("chromedriver"), reason="needs Chromium and its driver"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    soundfile.write(folder / "call.wav", np.r_[voice("anger"), quiet(1), voice("sadness")], RATE)
    return folder


@pytest.fixture(scope="module")
def browser(eeg_model, folder):
    models = (f"--model={name}" for name in ("text", "speech", eeg_model.folder))
    command = [sys.executable, "-m", "affectra", "serve", "--port", "0", *models]
    options = webdriver.ChromeOptions()
    for flag in (
        *(
            "headless",
            "disable-background-networking",
            "disable-component-update",
            "no-proxy-server",
        ),
        *("use-fake-ui-for-media-stream", "use-fake-device-for-media-stream"),
        *(f"use-file-for-fake-audio-capture={folder / 'call.wav'}", "disable-dev-shm-usage"),
        *["no-sandbox"] * (os.geteuid() == 0),
    ):
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(folder)})
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stderr if "Serving" in line).split()[-1]
            with webdriver.Chrome(
                options, webdriver.ChromeService(shutil.which("chromedriver"))
            ) as driver:
                driver.get(address)
                yield driver
        finally:
            server.terminate()


def until(browser, script):
    return WebDriverWait(browser, 30, 0.05).until(
        lambda _: browser.execute_script(f"return {script}")
    )


def choose(browser, path):
    browser.find_element("id", "file").send_keys(str(path))


def test_typing_shows_the_emotion_and_keeps_markup_as_text(browser):
    browser.find_element("id", "text").send_keys(typed := "<b>What</b> a wonderful day")
    until(browser, f"words.textContent == '{typed}'")
    assert browser.find_element("id", "text-status").text == "joy"
    assert not browser.find_elements("css selector", "#words b")


def test_a_recording_gets_a_timeline_that_plays_along_by_keyboard(browser, folder):
    choose(browser, folder / "call.wav")
    until(browser, "segments.children.length == 2")
    browser.find_elements("css selector", "#segments button")[1].send_keys(Keys.ENTER)
    assert until(browser, "segments.querySelector('[aria-current=true]') && player.currentTime") > 2


def test_the_microphone_gives_a_timeline(browser):
    browser.find_element("id", "record").click()
    until(browser, "document.getElementById('record').textContent == 'Stop'")
    browser.execute_async_script("setTimeout(arguments[0], 2500)")
    browser.find_element("id", "record").click()
    assert until(browser, "document.getElementById('file-status').textContent == 'recording.wav'")


def test_eeg_gets_a_timeline(browser, eeg_rows):
    choose(browser, eeg_rows[0]["eeg"])
    assert (
        until(browser, "segments.textContent.includes('calm') && segments.textContent")
        == "0:00.0 to 0:08.0: calm"
    )


def test_a_table_downloads_labelled(browser, example_table, folder):
    choose(browser, example_table)
    until(browser, "!document.getElementById('download').hidden")
    browser.switch_to.active_element.send_keys(Keys.ENTER)
    saved = folder / "text-labelled.csv"
    WebDriverWait(browser, 30, 0.05).until(lambda _: saved.exists() and saved.stat().st_size)
    assert len(saved.read_text().splitlines()) == 201


def test_it_fits_a_phone(browser):
    size = {"width": 340, "height": 700, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 340
