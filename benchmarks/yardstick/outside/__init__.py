"""Problems on other people's simulators: two thirds to tune on, and a third that is run only to report."""

from benchmarks.yardstick.problem import Family

TUNING: tuple[Family, ...] = ()
HELD_OUT: tuple[Family, ...] = ()
