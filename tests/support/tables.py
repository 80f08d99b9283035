"""A made-up table with every kind of column."""

import numpy as np
import pandas as pd


def mixed_table(n_rows=400, seed=0):
    """The features, and a number that depends on all but the first."""
    random = np.random.default_rng(seed)
    sizes = ["small", "medium", "large"]
    frame = pd.DataFrame(
        {
            "constant": 1.0,
            "age": random.integers(18, 80, n_rows),
            "Monthly Charges": random.normal(60, 20, n_rows).round(2),
            "city": random.choice([f"city {k}" for k in range(12)], n_rows).astype(object),
            "size": pd.Categorical(random.choice(sizes, n_rows), sizes, ordered=True),
            "zone": pd.Categorical(random.choice([10, 20, 30], n_rows)),
            "member": random.random(n_rows) < 0.5,
        }
    )
    signal = (
        frame["age"] / 20
        + frame["Monthly Charges"] / 20
        + frame["city"].str[5:].astype(int) % 3
        + frame["size"].cat.codes
        + (frame["zone"] == 20)
        + frame["member"]
    )
    for name in ("Monthly Charges", "city"):
        frame.loc[random.random(n_rows) < 0.1, name] = np.nan
    return frame, (signal + random.normal(0, 0.5, n_rows)).rename("amount")


def classes_of(numbers, labels):
    return pd.Series(np.array(labels)[pd.qcut(numbers, len(labels), labels=False)], name="class")
