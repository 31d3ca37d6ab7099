import pytest
from small_tables import ORDER, PRICE, deciding, market, shop

from ondemand_agent.tables import advise
from ondemand_agent.tables.settings.checks import read_roles


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (ORDER | {"maximise": "sold"}, "maximise is not a key. Did you mean maximize"),
        (deciding(ORDER, stepp=1), "decide.ordered.stepp is not a key. Did you mean step"),
        (deciding(ORDER, maximize="sold"), "Move it above the first"),
        (ORDER | {"minimize": "sold"}, "either maximize or minimize"),
        (ORDER | {"maximize": "3 * sould"}, "maximize names sould.*Did you mean sold"),
        (ORDER | {"given": ["promotions"]}, "no column promotions.*Did you mean promotion"),
        (ORDER | {"given": ["sold"]}, "under both given and learn"),
        (ORDER | {"known_ahead": ["sold"]}, "known_ahead names sold"),
        (ORDER | {"compute": {"a": "b", "b": "a"}}, "needs itself"),
        (deciding(ORDER, usual="sold"), r"not known by then.*sold\[-1\]"),
        (ORDER | {"risk": 5}, "risk cannot be 5"),
        (ORDER | {"discount": 2}, "discount cannot be 2"),
        (ORDER | {"until": "soon"}, "until cannot be 'soon'"),
        (ORDER | {"maximize": "3 * sold - ordered * 'big'"}, "does arithmetic on text"),
        (ORDER | {"maximize": "sold / ordered"}, "has no value where.*ordered is 0"),
        (ORDER | {"learn": {"sold": {"at_most": "ordered[-51]"}}}, "51 periods of lead time"),
        (deciding(ORDER, usual="sold"), "not known by then"),
        (deciding(ORDER, min=500), "no value from 500 to 400"),
        (deciding(ORDER, step=0), "any step above 0"),
        (deciding(ORDER, max=None), "needs its max"),
        (deciding(ORDER, choices=[1, 2]), "both choices and min"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(settings, message):
    with pytest.raises(ValueError, match=message):
        advise(settings, shop(15))


def test_a_price_that_no_outcome_depends_on_is_refused():
    with pytest.raises(ValueError, match=r'No outcome depends on price.*from = \["price"\]'):
        advise(PRICE | {"learn": {"sold": {}}}, market())


@pytest.mark.parametrize(
    ("options", "message"),
    [({"ahead": 0}, "ahead cannot be 0"), ({"ahead": 401}, "limit is 400"), ({"jobs": 0}, "jobs")],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        advise(ORDER, shop(), **options)


@pytest.mark.parametrize(
    ("content", "message"),
    [("date = “date”".encode(), "line 1.*“"), (b"date = '\xe4'", "not in UTF-8"), (b"#" * 200_000, "limit is 100,000")],
    ids=["curly quotes", "encoding", "size"],
)
def test_an_unreadable_file_is_named(tmp_path, content, message):
    (tmp_path / "shop.toml").write_bytes(content)
    with pytest.raises(ValueError, match=f"shop.toml: .*{message}"):
        read_roles(tmp_path / "shop.toml")
