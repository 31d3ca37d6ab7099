"""Problems that are drawn anew for each seed, from families of what people really run."""

from functools import partial

from benchmarks.yardstick.generated.env import generate
from benchmarks.yardstick.generated.families.advertising import Advertising
from benchmarks.yardstick.generated.families.boat import Boat
from benchmarks.yardstick.generated.families.budget import Budget
from benchmarks.yardstick.generated.families.carriage import Carriage
from benchmarks.yardstick.generated.families.crop import Crop
from benchmarks.yardstick.generated.families.dosing import Dosing
from benchmarks.yardstick.generated.families.harvest import Harvest
from benchmarks.yardstick.generated.families.outbreak import Outbreak
from benchmarks.yardstick.generated.families.pricing import Pricing
from benchmarks.yardstick.generated.families.process import Process
from benchmarks.yardstick.generated.families.queues import Queues
from benchmarks.yardstick.generated.families.reactor import Reactor
from benchmarks.yardstick.generated.families.repair import Repair
from benchmarks.yardstick.generated.families.reservoirs import Reservoirs
from benchmarks.yardstick.generated.families.rooms import Rooms
from benchmarks.yardstick.generated.families.stock import Stock
from benchmarks.yardstick.generated.families.storage import Storage
from benchmarks.yardstick.generated.families.supply import Supply
from benchmarks.yardstick.generated.families.swing import Swing
from benchmarks.yardstick.generated.families.table import Table
from benchmarks.yardstick.problem import Family

_PLANTS = {
    "advertising": Advertising,
    "boat": Boat,
    "budget": Budget,
    "carriage": Carriage,
    "crop": Crop,
    "dosing": Dosing,
    "harvest": Harvest,
    "outbreak": Outbreak,
    "pricing": Pricing,
    "process": Process,
    "queues": Queues,
    "exotherm": Reactor,
    "repair": Repair,
    "reservoirs": Reservoirs,
    "rooms": Rooms,
    "stock": Stock,
    "storage": Storage,
    "supply": Supply,
    "swing": Swing,
    "table": Table,
}
FAMILIES = tuple(Family(name, partial(generate, plant)) for name, plant in _PLANTS.items())  # type: ignore[type-abstract]
