"""The page of `report --format html`, in Chromium."""

import shutil

import pytest

from tests.support.client import clean_environment, run_cli
from tests.support.long_session import file_of, read_many_files

pytestmark = pytest.mark.live

MARKUP = '</pre></title><script>document.title="ran"</script><img src="http://127.0.0.1:9/x">'


@pytest.fixture
def open_page(home, workspace):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), env=clean_environment(home)
        )

        def open_(*options, **context):
            file = home / "report.html"
            done = run_cli(home, "report", "--format", "html", *options, cwd=workspace)
            file.write_text(done.stdout, encoding="utf-8")
            page, asked, complaints = browser.new_page(**context), [], []
            page.on("request", lambda request: asked.append(request.url))
            page.on("console", lambda message: complaints.append(message.text))
            page.goto(file.as_uri())
            assert (asked, complaints) == ([file.as_uri()], [])
            return page

        yield open_
        browser.close()


@pytest.mark.parametrize("width", [360, 1280])
def test_it_holds_the_chart_and_every_part_at_any_width(open_page, pi, width):
    read_many_files(pi, 650)
    page = open_page(viewport={"width": width, "height": 800})
    assert (
        page.locator("svg title").last.text_content()
        == "Request 651: 7,510 tokens, the largest of 650 to 651"
    )
    assert page.locator('svg [data-fill="conversation"]').last.bounding_box()["height"] > 10

    part = page.get_by_text(f"read {file_of(650)}").first
    assert not part.is_visible()
    page.locator("summary", has_text="1,300 parts").press("Enter")
    assert part.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_transcript_text_stays_text(open_page, pi):
    pi.say(MARKUP)
    pi.reply(1000, calls=[("c1", MARKUP, {"command": MARKUP})])
    pi.result("c1", MARKUP, MARKUP)
    pi.reply(2000)
    page = open_page("--include-text")
    assert (page.title(), page.locator("script, img").count()) == ("Context report", 0)
    assert MARKUP in page.locator("pre").all_text_contents()


def test_it_follows_the_readers_colour_scheme(open_page, pi):
    pi.turn(1000)
    looks = [open_page(color_scheme=scheme) for scheme in ("light", "dark")]
    light, dark = (page.evaluate("getComputedStyle(document.body).backgroundColor") for page in looks)
    assert (light, dark) == ("rgb(255, 255, 255)", "rgb(20, 23, 28)")
