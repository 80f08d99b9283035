import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treecompile as tc
from tests.support.models import Split, model_of
from tests.support.running import assert_verifies, every_back_end
from treecompile.ir import Decision, Target
from treecompile.ir.doubles import float32_cuts, last_failing
from treecompile.ir.edits.sentinels import with_sentinels

finite = st.floats(allow_nan=False, allow_infinity=False)


@given(finite)
def test_bisection_finds_any_double(number):
    assert last_failing(lambda x: x > number, np.array([-np.inf]), np.array([np.inf])) == number


@given(finite | st.floats(width=32, allow_nan=False, allow_infinity=False), st.booleans())
def test_a_float32_comparison_becomes_an_exact_cut(threshold, inclusive):
    cut = float32_cuts(np.array([threshold]), inclusive=inclusive)
    with np.errstate(over="ignore"):
        last, following = (x.astype(np.float32).item() for x in (cut, np.nextafter(cut, np.inf)))
    assert last <= threshold < following if inclusive else last < threshold <= following


@given(st.sets(st.integers(-3, 3)), st.integers(-4, 4), st.booleans())
def test_a_sentinel_goes_where_missing_goes_and_nothing_else_moves(cuts, sentinel, missing_right):
    model = model_of(Split(0, sorted(cuts), 1, 2, missing_right))
    whole = np.arange(-5.0, 6)
    rows = np.concatenate([whole, np.nextafter(whole, -9), np.nextafter(whole, 9)])[:, None]
    expected = model.predict(np.where(rows == sentinel, np.nan, rows))
    assert with_sentinels(model, [sentinel]).predict(rows).tolist() == expected.tolist()


def ladder(leaves):
    """x = k gives the k-th leaf."""
    tree = leaves[-1]
    for k in reversed(range(len(leaves) - 1)):
        tree = Split(0, [k], leaves[k], tree)
    return tree


MARGIN = Target.linked("y", ("no", "yes"), 1, "logistic", 2.5, Decision(1, 0))
SHARES = Target("y", (3, 7, 42), 3)


@pytest.mark.parametrize("positive", ["no", "yes"])
@given(st.floats(0, 1))
def test_a_threshold_is_exact_on_either_side_of_its_cut(positive, threshold):
    decided = tc.load(model_of(0, target=MARGIN), threshold=threshold, positive_class=positive)
    (target,) = decided.output.targets
    cut = np.clip(target.decision.cut, -1e300, 1e300)
    model = model_of(ladder([cut, np.nextafter(cut, np.inf), -800, 0, 800]), target=target)
    rows = np.arange(5)[:, None]
    reaches = model.predict_proba(rows)[:, target.classes.index(positive)] >= threshold
    assert ((model.predict(rows) == positive) == reaches).all()


@every_back_end
def test_a_threshold_is_kept_in_the_file_and_in_every_language(tmp_path, back_end):
    forest = model_of(ladder([[0.5, 0.25, 0.25], [0.3, 0.2, 0.5], [0, 1, 0]]), target=SHARES)
    tc.load(forest, threshold=0.25, positive_class="7").save(tmp_path / "model.json")
    model = tc.load(tmp_path / "model.json")
    assert model.predict([[0], [1], [2]]).tolist() == [7, 42, 7]
    assert_verifies(model, back_end)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (model_of(1), {"threshold": 0.5}, "for a classifier"),
        (model_of(0, target=MARGIN), {"threshold": 0.5}, "needs positive_class="),
        (model_of(0, target=MARGIN), {"threshold": 50, "positive_class": "no"}, "from 0 to 1"),
        (model_of(0, target=MARGIN), {"positive_class": "no"}, "needs threshold="),
        (model_of(1), {"classes": ["a"]}, "already holds"),
        (model_of(1), {"input_dtype": "text"}, "float32 or float64"),
    ],
)
def test_options_that_cannot_apply_are_refused(model, options, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.load(model, **options)
