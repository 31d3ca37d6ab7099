import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.settings.formulas import Formula, Ref
from ondemand_agent.tables.words import code

ROW = {Ref("a"): 6.0, Ref("a", 7): 2.0, Ref("unit price"): 0.5, Ref("size"): code("Large"), Ref("weekday"): 5.0}
ROW |= {Ref("blank"): np.nan, Ref("in"): 4.0}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2 + A * a[-7] / 4 - 1", 4),
        ("-a[-7] ^ 2 × 3", -12),
        ("`Unit  Price` * in", 2),
        ("MIN(a, 3, 9) + max(a, 1) + abs(-1) + log(exp(2))", 12),
        ('where(size == "large" and not a < 5, 1, 2)', 1),
        ('weekday == "Saturday" or a <> 6', 1),
        ("(size == “large”) – 3", -2),
        ("1 < a <= 5", 0),
        ("0.1 + 0.2 <= 0.3", 1),
        ("where(blank > 1, 1, 2)", np.nan),
        ("a * 110% - 5", 1.6),
        ("a % 4 + max(0,5) + where(a,1,2)", 8),
        ("ceil(1.1 * 10) + ceil(0.2) + floor(-0.5) + sqrt(in)", 13),
        ("round(2.5) * 10 + round(-0.5)", 29),
        ("9 ^ 9 ^ 9 ^ 9", np.inf),
    ],
)
def test_values(text, value):
    assert Formula("key", text)(ROW.__getitem__) == pytest.approx(value, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os')", "calls __import__"),
        ("a.real", "is not arithmetic"),
        ("[a for a in a]", "cannot be read"),
        ("lambda: 1", "is not arithmetic|cannot be read"),
        ("a[1]", r"Write sold\[-7\]"),
        ("a[-401]", "the limit is 400"),
        ("0,5 * a", "Write decimals with a point"),
        ("min(a, 1,2 * a)", "comma between digits"),
        ("round(1,5 * a)", "comma between digits"),
        ("a% - 5", "cannot be read"),
        ("mean(a)", r"no window.*mean\(sold"),
        ("a[-7:] + 1", "name no earlier row"),
        ("mean(a[-3:-7])", "no rows"),
        ("sum(a[-7::2])", "name no earlier rows"),
        ("sum(a[-401:])", "the limit is 400"),
        ("sum(a[-400:]) + " * 6 + "1", "the limit is 2,000"),
        ("unit price * 2", "backticks"),
        ("a = 1", "Compare with =="),
        ("mni(a, 1)", "Did you mean min"),
        ("where(a, 1)", "It takes 3"),
        ("a # b", "cannot be read"),
        ("-" * 200 + "a", "nested over 100 deep"),
        ("a+" * 1000 + "a", "the limit is 2,000"),
    ],
)
def test_refusals_name_the_key_and_the_cause(text, message):
    with pytest.raises(TableError, match=f"^key.*({message})"):
        Formula("key", text)


@pytest.mark.parametrize("function", ["mean", "sum", "min", "max"])
@pytest.mark.parametrize(("text", "rows"), [("-4:", slice(-4, None)), ("-6:-2", slice(-6, -2))])
def test_a_window_is_pythons_slice_of_the_earlier_rows(function, text, rows):
    earlier = np.array([np.nan, 9, 1, 4, 7, 2])
    expected = getattr(np, function if function == "sum" else f"nan{function}")(earlier[rows])
    value = Formula("key", f"{function}(a[{text}])")(lambda ref: earlier[-ref.lag])
    assert value == pytest.approx(expected, nan_ok=True)


WORDS = "a|b[-1]|b[-2:]|`c d`|'x'|1|.5|1e999|min(|sum(|where(|log(|(|)|[|]|,|+|-|*|/|**|%|<|==|and|not|if|else|.|:|{|}"
WORDS += "|@|~|\\|\n|_0|_comma|f'"
GRAMMATICAL = st.recursive(
    st.sampled_from(["a", "b[-1]", "0", "1e308", "'x'"]),
    lambda part: st.builds(
        str.format, st.sampled_from(["({} / {})", "{} ^ {}", "max({}, {})", "({} < {})", "log({}) or {}"]), part, part
    ),
)


@settings(max_examples=300)
@given(st.text() | st.lists(st.sampled_from(WORDS.split("|")), max_size=9).map("".join) | GRAMMATICAL)
def test_any_text_gives_numbers_or_a_clear_error(text):
    try:
        formula = Formula("key", text)
    except TableError as error:
        message = str(error)
    else:
        assert np.asarray(formula(lambda ref: np.array([0.0, -2.0, np.nan]))).dtype == float
        return
    assert message.startswith("key")
