"""The largest inputs that are taken. Each is well above real use, and is checked before the work that it bounds."""

from ondemand_agent.tables.errors import TableError

FILE_BYTES = 500_000_000
SETTINGS_BYTES = 100_000
ROWS = 5_000_000
COLUMNS = 16_384  # As a spreadsheet has.
CELLS = 60_000_000
ITEMS = 20_000
ITEMS_IN_STEP = 2_000  # Under a total, where each period's share changes the next period's needs.
CATALOGUE = 200_000  # The rows of the table of items.
PERIODS = 50_000  # From an item's first row to its last.
NAMES = 60  # The columns that have a role.
CATEGORIES = 100  # The choices of a decision, or the values of a column of text within an item.
LAG = 400
AHEAD = 400
LEAD_TIME = 50
PLAN = 120  # The periods that a plan looks ahead.
FORMULA_CHARACTERS = 2_000
FORMULA_VALUES = 2_000  # With each row of its windows.
FORMULA_DEPTH = 100
SPLIT = 8  # The learned values that formulas need whole. Each doubles their work.


def check(count: int, limit: int, subject: str, unit: str, remedy: str) -> None:
    if count > limit:
        raise TableError(f"{subject} has {count:,} {unit}, and the limit is {limit:,}. {remedy}")
