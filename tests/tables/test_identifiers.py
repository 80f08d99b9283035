"""Which columns of numbers training leaves out."""

import numpy as np
import pandas as pd
import pytest

N = 400
RNG = np.random.default_rng(1)
LABELS = np.sort(RNG.choice(["no", "yes"], N))
NOISE = RNG.normal(size=N).round(3)
IDENTIFIERS = {
    "from a thousand": 1000 + np.arange(N),
    "downwards": 9000 - np.arange(N),
    "in tens": 10 * np.arange(N),
    "shuffled": RNG.permutation(N),
    "with most rows gone": np.sort(RNG.choice(50_000, N, replace=False)),
    "within each year": np.repeat([2023_0000, 2024_0000], N // 2) + np.arange(N) % (N // 2),
    "with a jump": np.cumsum(np.arange(N) ** 2 % 7 + 1) + (np.arange(N) > 99) * 5000,
    "with gaps": np.where(np.arange(N) % 9, np.arange(N), np.nan),
    "random": RNG.integers(10**7, 10**8, N),
    "random behind a prefix": RNG.choice([4, 5, 9], N) * 10**9 + RNG.integers(10**6, size=N),
}
QUANTITIES = {
    "price": RNG.lognormal(13, 1, N).round(),
    "sorted price": np.sort(RNG.lognormal(13, 1, N).round()),
    "salary that matters": RNG.integers(10**5, 7 * 10**5, N) + (LABELS == "yes") * 10**5,
    "sorted, with an outlier": np.append(np.cumsum(np.arange(N - 1) ** 2 % 7 + 1), 9000),
    "hour": np.arange(N) % 24,
    "age": RNG.integers(18, 90, N),
    "grid": np.arange(N) / 4,
}


def table(numbers, copies=1):
    frame = pd.DataFrame({"x": numbers, "noise": NOISE, "y": LABELS})
    return pd.concat([frame] * copies).to_csv(index=False)


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("kind", IDENTIFIERS)
def test_identifiers_are_left_out_whatever_their_name(read, kind, copies):
    content = table(IDENTIFIERS[kind], copies)
    assert list(read(content).features) == ["noise"]
    assert "Left out 'x': row numbers or identifiers; numeric= keeps them." in read(content).notes
    assert list(read(content, numeric=["x"]).features) == ["x", "noise"]


@pytest.mark.parametrize("kind", QUANTITIES)
def test_quantities_are_kept(read, kind):
    assert "x" in read(table(QUANTITIES[kind])).features


def test_the_only_column_is_kept(read):
    assert list(read(table(np.arange(N)), drop=["noise"]).features) == ["x"]


@pytest.mark.parametrize("n_distinct", [20_000, 18_400, 17_600])
def test_a_long_column_of_text_is_left_out_if_over_nine_tenths_distinct(read, n_distinct):
    codes = np.random.default_rng(0).permutation(20_000) % n_distinct
    content = "code,x,y\n" + "".join(f"c{code},{code % 7},{code % 2}\n" for code in codes)
    assert ("code" in read(content).features) == (n_distinct < 18_000)
