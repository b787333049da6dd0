"""Reads the published design of PISA 2018's adaptive reading test as input for the simulator."""

import pandas as pd

from warehouse.simulation.routing import Routing, Rule


def read_pisa2018_reading_design(data_directory):
    """Return the items table, with a categorization `demand` that splits it at the median difficulty, and the routing."""
    directory = data_directory / "recent/pisa2018-reading"
    items = pd.read_csv(directory / "items.csv")
    items = items.assign(
        slope=items.slope * items.pop("scale_constant"),
        guessing=0.0,
        is_routing=items.item_id.str.startswith("C"),
        demand=(items.difficulty > items.difficulty.median()).map({True: "hard", False: "easy"}),
    )
    return items, _read_routing(directory)


def _read_routing(directory):
    """Return the design in testlets.csv and routing.csv, whose lists of testlets are separated by spaces."""
    testlets = pd.read_csv(directory / "testlets.csv").groupby("testlet").item_id.agg(list).to_dict()
    rules = {
        tuple(row.taken.split()): Rule((row.middle_from, row.middle_to), row.easy.split(), row.hard.split())
        for row in pd.read_csv(directory / "routing.csv").itertuples()
    }
    return Routing(testlets, rules)
