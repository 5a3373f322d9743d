import shutil

import pytest

from benchmarks.report import CHROMIUM_FLAGS
from dcbench.analysis.reference_files import Overrides
from dcbench.analysis.reference_import import import_runs
from dcbench.report.build import write_report
from tests.analysis.conftest import dcbench, sweep  # noqa: F401
from tests.report.scripted import LABEL, QUESTIONS, reply
from tests.support import Provider, Workspace


@pytest.fixture(scope="session")
def scripted(tmp_path_factory):
    """A real sweep of the scripted model. `requests` are those that its server got."""
    workspace = Workspace(tmp_path_factory.mktemp("scripted")).with_questions(QUESTIONS)
    approaches = ["empty", "cumulative", {"name": "cumulative", "label": LABEL, "admission": "paper"}]
    with Provider(reply) as provider:
        workspace.sweep(models=[provider.model()], approaches=approaches, code_execution="local")
    workspace.requests, workspace.report = provider.calls, write_report(workspace.out).path
    return workspace


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("simulated"))
    workspace.sweep(
        tasks=[{"name": "game24", "size": 9, "holdout": {"size": 3, "every": 3}}],
        models=[{"name": "sim/large", "sim": {"latency": 0, "slip_rate": 0}}],
        approaches=[
            "empty",
            "synthesis",
            "reasoning_bank",
            {"name": "cumulative", "label": "told", "feedback": "verdict", "batch": 2},
        ],
        seeds=[1, 2**62 + 1],
    )
    workspace.report = write_report(workspace.out).path
    return workspace


@pytest.fixture(scope="session")
def recorded(paper, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    import_runs([paper / "results" / task for task in ("AIME_2024", "AIME_2020_2024")], folder, Overrides())
    return write_report(folder).path


@pytest.fixture(scope="module")  # Playwright keeps an event loop running, which no sweep can start under
def browser(scripted, simulated):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


class Reader:
    def __init__(self, page):
        self.page = page

    def open(self, report, address=""):
        self.page.goto(f"{report.as_uri()}#{address}")
        return self.settle()

    def settle(self):
        self.page.wait_for_selector("main[data-shows]:not([aria-busy])")
        while not self.page.evaluate("document.querySelector('main').dataset.shows === location.hash"):
            self.page.wait_for_timeout(10)
        return self

    def click(self, selector):
        self.page.locator(selector).first.click()
        return self.settle()

    def press(self, key):
        self.page.keyboard.press(key)
        return self.settle()

    def pick(self, name, label):
        self.page.select_option(f"#pick-{name}", label=label)
        return self.settle()

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    @property
    def text(self):
        return self.page.text_content("main")


@pytest.fixture
def reader(browser):
    """A page on which any error, breach of its policy or request fails the test."""
    page, faults = browser.new_page(offline=True), []
    page.set_default_timeout(20_000)
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda message: faults.append(message.text))
    page.on(
        "request", lambda r: r.is_navigation_request() or r.url.startswith("blob:") or faults.append(r.url)
    )
    yield Reader(page)
    page.close()
    assert faults == []
