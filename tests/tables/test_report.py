"""The report in a real browser. A few items are advised once, and copied under many names."""

import os
import re
import shutil
from dataclasses import replace
from functools import cache

import pytest
from playwright.sync_api import sync_playwright
from small_tables import ORDER, PRICE, STOCK, deciding, items, market, shop, warehouse

from ondemand_agent.tables.run import Run
from ondemand_agent.tables.settings.checks import read_roles
from ondemand_agent.tables.writing.report import report

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="It needs Chromium or Chrome on the PATH."),
]
ROLLS = [f"Roll {number}" for number in range(1, 51)]
MARKUP = ['"><img src=x>', "</script><b>rye</b>"]
LONG = "Vollkornsonnenblumenkernbrotscheibenpackung" * 2
NAMES = [*MARKUP, "apple turnover with cinnamon", "Broken", "Éclair", "New", *ROLLS, "Spelt", "Sunflower", LONG, "Zopf"]
# Each word or figure that is on two lines or off the screen, and each label that leaves its chart or meets another.
BROKEN = """() => {
  const faults = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
  for (let node; (node = walker.nextNode()); ) {
    if (!node.parentElement.checkVisibility()) continue;
    for (const word of node.data.matchAll(/(?<!\\S)(?:[-+]?\\d[\\d,.:-]*|\\p{L}{2,20})(?!\\p{L})/gu)) {
      range.setStart(node, word.index), range.setEnd(node, word.index + word[0].length);
      const parts = [...range.getClientRects()];
      if (parts.some(part => part.top >= parts[0].bottom - 2 || part.left < 0 || part.right > innerWidth))
        faults.push(word[0]);
    }
  }
  for (const chart of document.querySelectorAll(".chart")) {
    const frame = chart.parentElement.getBoundingClientRect(), labels = [...chart.querySelectorAll("span")];
    for (const label of chart.checkVisibility() ? labels : []) {
      const own = label.getBoundingClientRect(), next = label.matches(".x") && label.nextElementSibling;
      if (own.left < frame.left - 1 || own.right > (next ? next.getBoundingClientRect().left : frame.right + 1))
        faults.push(label.textContent);
    }
  }
  return faults;
}"""


def run(settings, **tables):
    return Run(read_roles(settings | {"item": "product"}), items(**tables), seed=0, jobs=1, detailed=True)


@cache
def bakery(job):
    """60 products that sell by the hundred thousand, of which one has a fault and one is new."""
    large = shop(35).eval("ordered = ordered * 1500").eval("sold = sold * 1500")
    settings = deciding(ORDER, usual="sold[-7]", max=600_000)
    work = run(settings, rye=large, New=large.tail(5), Broken=large.assign(sold="<i>"))
    results = work.advise(1) if job == "advice" else work.replay(None)
    known = {item.name: item for item in results.items}
    return replace(results, items=[known.get(name) or replace(known["rye"], key=(name,)) for name in sorted(NAMES)])


@cache
def store():
    short = warehouse()
    short.loc[20, ["ordered", "stock"]] = 2, 1
    return run(STOCK, coffee=short, tea=warehouse()).advise(2)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, which must then ask for nothing else and raise no error."""
    page, file, faults = browser.new_page(), tmp_path / "report.html", []
    page.on("request", lambda request: request.url.startswith(file.as_uri()) or faults.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))

    def opened(results, width=1280):
        file.write_text(report(results), encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(file.as_uri())
        return page

    yield opened
    page.close()
    assert not faults


def listed(page):
    return page.locator(".list .name a:visible").all_text_contents()


def test_names_stay_text_in_natural_order_and_each_links_to_its_item(show):
    page = show(bakery("advice"))
    assert listed(page) == NAMES
    assert not page.locator("img, a b, p i").count()
    assert not page.locator(".item:visible").count()
    for name in ("Roll 37", MARKUP[1]):
        page.locator(".list").get_by_text(name, exact=True).click()
        item, place = page.locator(".item:visible"), page.evaluate("scrollY")
        assert item.locator("h3").text_content() == name
        assert 0 < item.locator("svg").first.bounding_box()["y"] < 600
        item.get_by_text("Close").click()
        assert not item.count()
        assert page.evaluate("scrollY") == place


def test_the_search_ignores_case_accents_and_the_order_of_words(show):
    page = show(bakery("advice"))
    for words, names in {"ECLAIR": ["Éclair"], "37 roll": ["Roll 37"], "bagel": [], "": NAMES}.items():
        page.fill("#search", words)
        assert listed(page) == names
    page.check("#marked")
    assert listed(page) == ["Broken", "New"]


def test_what_needs_attention_comes_first_by_name(show):
    page = show(bakery("advice"))
    assert page.locator("main > *").first.get_attribute("id") == "attention"
    text = " ".join(page.inner_text("#attention").split())
    assert re.match(
        r'2 items need your attention Broken No advice.*"<i>" is not a number.* New It has only 4 days', text
    )
    assert "No advice" in page.locator("tr.marked").first.inner_text()


def test_sixty_orders_print_on_three_pages_under_their_date(show):
    page = show(bakery("advice"))
    assert 1 < len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 3
    page.set_viewport_size({"width": 688, "height": 800})  # A4 within its margins.
    page.emulate_media(media="print")
    assert listed(page) == NAMES
    assert page.inner_text("thead .dated") == "Advice for Monday 10 February 2025"  # A table's head is on every page.
    assert not page.locator("figure:visible").count()
    assert not page.evaluate(BROKEN)


@pytest.mark.parametrize("width", [360, 900, 1280])
def test_no_figure_or_word_breaks(show, width):
    for results in (bakery("advice"), bakery("replay"), store()):
        page = show(results, width)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert not page.evaluate(BROKEN)
        page.locator(".list .name a").last.click()
        assert page.locator("figure:visible").count() > 2
        assert not page.evaluate(BROKEN)


def test_the_check_finds_a_broken_figure(show):
    page = show(store(), 360)
    page.add_style_tag(content=".decision b { display: block; width: 1ch; white-space: normal }")
    assert str(store().frame.ordered[0]) in page.evaluate(BROKEN)


def test_a_stock_has_its_orders_by_day_its_deliveries_and_a_warning(show):
    page = show(store())
    assert page.locator(".list summary").all_inner_texts() == ["Monday 27 January 2025", "Tuesday 28 January 2025"]
    assert listed(page) == ["coffee", "tea"] * 2
    assert "coffee It may sell out on Mon 27 Jan" in " ".join(page.inner_text("#attention").split())
    ordered, item = store().frame.ordered[0], page.locator(".item").first
    assert page.locator(".change").first.inner_text().split() == ["▲", str(ordered - 2), "from", "2"]
    head, today, tomorrow = (row.locator("th, td").all_text_contents() for row in item.locator("tr").all()[:3])
    assert (today[head.index("arrives")], tomorrow[head.index("arrives")]) == ("2", str(ordered))
    assert today[head.index("sell-out risk")] == "100%"
    assert item.locator("figure", has_text="stock, lately").locator(".band").count()


def test_a_replay_has_gains_by_item_their_total_and_the_rule_in_words(show):
    results = bakery("replay")
    page, usual = show(results), results.verdict.comparisons[0]
    assert "Your rule: ordered = sold 7 days before" in page.inner_text("#verdict")
    table = page.locator(".gains").first
    total, *parts = (float(text.replace(",", "")) for text in table.locator("td b").all_text_contents())
    assert len(parts) == 58
    assert total == pytest.approx(sum(parts), abs=30) == pytest.approx(usual.lead.iloc[-1], abs=30)
    assert f"{usual.advice / usual.theirs - 1:+.1%}" in table.locator(".total").inner_text()


def test_a_budget_shows_its_use_and_what_more_would_earn(show):
    results = run(ORDER | {"require": ["total(ordered) <= 150"]}, rye=shop(), spelt=shop(seed=1)).advise(1)
    page = show(results, 360)
    text = " ".join(page.inner_text(".budget").split())
    assert re.fullmatch(r"150 against a limit of 150 for total\(ordered\) ≤ 150 One more .* would earn about 2\.", text)
    assert page.inner_text("tbody .why p").startswith("Alone it would get 10")
    assert not page.evaluate(BROKEN)


def test_a_service_level_is_the_reason_and_shows_its_chance(show):
    settings = ORDER | {"maximize": "-ordered", "learn": {"sold": {}}, "require": ["sold <= ordered"], "risk": 0.2}
    page = show(run(settings, rye=shop()).advise(1), 360)
    assert page.inner_text("tbody .why p").startswith("It aims for sold <= ordered, with a chance of 80%")
    assert page.locator(".steps thead th").last.text_content() == "chance that sold ≤ ordered"
    assert 75 <= int(page.locator(".steps td").last.inner_text().removesuffix("%")) <= 92
    assert not page.evaluate(BROKEN)


def test_a_weekly_price_reads_as_one_and_a_caption_names_only_what_is_drawn(show):
    page = show(run(deciding(PRICE, min=5.5, max=9.9, step=1.1), oil=market()).advise(1))
    assert page.inner_text("h1") == "Advice for the week of 29 July 2024"
    assert page.inner_text(".decision b") in ("5.50", "6.60")
    narrow = show(run(deciding(PRICE, step=2), oil=market()).advise(1))
    figures = [("band" in own.inner_text(), own.locator(".band").count()) for own in narrow.locator("figure").all()]
    assert {*figures} == {(True, 1), (False, 0)}
