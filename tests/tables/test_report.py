import os
import shutil

import pytest
from playwright.sync_api import sync_playwright
from small_tables import ORDER, deciding, items, shop

from ondemand_agent.tables.run import Run
from ondemand_agent.tables.settings.checks import read_roles
from ondemand_agent.tables.writing.report import report

NAMES = ["<b>rye</b>", '"><img src=x>', "Vollkornsonnenblumenkernbrotscheibenpackung" * 2]
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="It needs Chromium or Chrome on the PATH.")
def test_the_report_works_offline_on_a_desk_on_a_phone_and_in_print(tmp_path):
    table = items(**dict.fromkeys(NAMES, shop(30)), broken=shop(30).assign(sold="<i>"))
    roles = read_roles(deciding(ORDER, usual="sold[-7]") | {"item": "product"})
    run = Run(roles, table, seed=0, jobs=1, detailed=True)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        requests, file = [], tmp_path / "report.html"
        page.on("request", lambda request: requests.append(request.url))
        for results, panels in ((run.advise(1), 3), (run.replay(None), 4)):
            file.write_text(report(results), encoding="utf-8")
            for width in (1200, 360):
                page.set_viewport_size({"width": width, "height": 800})
                page.goto(file.as_uri())
                assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert sorted(page.locator("#advice a").all_text_contents()) == sorted(NAMES)
            assert page.locator(".decision b").first.text_content() == str(results.frame.ordered.iloc[panels - 3])
            assert '"<i>" is not a number' in page.locator("ul.alert").text_content()
            assert not page.locator("img, script, a b").count()
            item = page.locator("details.item").last
            assert item.locator("figure").count() == panels
            item.locator("summary").click()
            assert item.locator("svg").first.is_hidden()
            page.locator("#advice a").last.click()
            assert item.locator("svg").first.is_visible()
            item.locator("summary").click()
            folded = item.bounding_box()["height"]
            page.emulate_media(media="print")
            assert item.bounding_box()["height"] > 3 * folded
            page.emulate_media(media="screen")
    assert set(requests) == {file.as_uri()}
