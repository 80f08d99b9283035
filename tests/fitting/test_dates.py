"""Dates are inputs, and the model computes their parts."""

import numpy as np
import pandas as pd
import pytest

import treecompile as tc
from treecompile.ir.storage import to_json

RNG = np.random.default_rng(0)
WHEN = pd.Series(pd.Timestamp("2023-01-01") + pd.to_timedelta(RNG.integers(20_000, size=400), "h"))
BUSY = np.where(
    (WHEN.dt.day_of_week >= 5) | (WHEN.dt.hour > 19) | (WHEN.dt.month == 12), "yes", "no"
)
SHOP = pd.DataFrame({"when": WHEN.mask(np.arange(400) == 7), "busy": BUSY})
LATER = pd.DataFrame(
    {"when": pd.to_datetime(["2031-03-04 10:00", "2031-03-08 10:00", "2031-03-04 22:00"])}
)


def test_the_parts_of_a_date_hold_for_later_dates():
    tree = tc.DecisionTreeClassifier(max_leaf_nodes=4).fit(SHOP[["when"]], BUSY)
    assert [column.name for column in tree.model_.columns] == [
        *("when", "month(when)", "weekday(when)", "hour(when)")
    ]
    assert tree.predict(LATER).tolist() == ["no", "yes", "yes"]
    assert (tree.n_features_in_, tree.feature_importances_.tolist()) == (1, [1])


@pytest.mark.parametrize("model", ["tree", "forest", "boosting"])
def test_the_generated_code_takes_the_raw_date(model):
    fitted = tc.fit(SHOP, model=model, **({} if model == "tree" else {"n_estimators": 3})).model
    assert tc.verify(fitted, SHOP).ok
    generated = {}
    exec(tc.emit(fitted, "python")["predict.py"], generated)
    assert generated["predict"]({"when": "2031-03-08 10:00"}) == fitted.predict(LATER)[1]


@pytest.mark.parametrize("spelling", ["%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"])
def test_usual_spellings_give_one_model(fit, spelling):
    spelled = SHOP.assign(when=SHOP["when"].dt.strftime(spelling + " %H:%M"))
    assert to_json(fit(spelled).model) == to_json(fit(SHOP).model)


@pytest.mark.parametrize("convert", [str, pd.Timestamp.to_pydatetime, pd.Timestamp.isoformat])
def test_estimators_take_dates_in_any_form(convert):
    values = pd.Series(
        [None if pd.isna(each) else convert(each) for each in SHOP["when"]], dtype=object
    )
    models = (
        tc.DecisionTreeClassifier(random_state=0).fit(column.to_frame("when"), BUSY).model_
        for column in (values, SHOP["when"])
    )
    assert len(set(map(to_json, models))) == 1


def test_only_the_parts_that_vary_are_derived_under_names_of_their_own():
    frame = pd.DataFrame({"day": pd.date_range("2024-05-01", periods=9), "weekday(day)": 1})
    model = tc.DecisionTreeRegressor().fit(frame, np.arange(9)).model_
    assert [column.name for column in model.derived.columns] == ["weekday(day)_"]


def test_day_against_month_is_asked_when_the_column_does_not_settle_it(fit):
    early = SHOP[SHOP["when"].dt.day <= 12].assign(when=lambda rows: rows["when"].dt.normalize())
    spelled = early.assign(when=early["when"].dt.strftime("%d/%m/%Y"))
    with pytest.raises(tc.TreecompileError, match="date_format='%d/%m/%Y'"):
        fit(spelled)
    assert to_json(fit(spelled, date_format="%d/%m/%Y").model) == to_json(fit(early).model)


def test_a_time_zone_is_refused_with_a_remedy():
    zoned = WHEN.dt.tz_localize("UTC")
    with pytest.raises(tc.TreecompileError, match="time zone"):
        tc.DecisionTreeClassifier().fit(zoned.to_frame(), BUSY)
    assert tc.DecisionTreeClassifier().fit(zoned.dt.tz_localize(None).to_frame(), BUSY)


def test_a_sentinel_is_no_date(fit):
    frame = pd.DataFrame(
        {"day": pd.date_range("1969-12-01", periods=60), "y": np.arange(60.5, 0.5, -1)}
    )
    np.testing.assert_array_equal(fit(frame, na=0).model.predict(frame), frame["y"])


def test_a_random_walk_is_scored_on_its_later_days_unasked():
    walk = np.random.default_rng(1).normal(size=600).cumsum()
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=600), "level": walk})
    fitted = tc.fit(frame)
    assert fitted.score == tc.fit(frame, time="day").score
    assert fitted.score.value > 2 * fitted.shuffled_score.value
    assert not fitted.leaks
    assert fitted.model.score["time"] == "day"
    assert "Shuffled rows flatter this model" in str(fitted)


def test_dates_that_show_no_drift_keep_the_shuffled_score():
    assert tc.fit(SHOP).score.time is None


def test_c_offers_no_floats_for_rows_with_a_date():
    hours = pd.date_range("2024-01-01", periods=99, freq="h")
    model = tc.fit(pd.DataFrame({"at": hours, "y": hours.hour + 0.5})).model
    for layout in "nested", "tables":
        assert "batch_f32" not in "".join(tc.emit(model, "c", layout=layout).values())
