"""A reader of model.json that follows docs/model-format.md, and shares nothing with the package."""

import math
import struct
from itertools import accumulate, cycle


def _exp(z):
    return math.exp(z) if z < 709.78 else math.inf


LINKS = {
    "identity": lambda z, _: z,
    "logistic": lambda z, _: 1 / (1 + _exp(-z)),
    "softmax": lambda z, scores: 1 / sum(_exp(other - z) for other in scores),
    "exp": lambda z, _: _exp(z),
    "softplus": lambda z, _: z if z > 700 else math.log1p(math.exp(z)),
    "signed_square": lambda z, _: math.copysign(z * z, z),
    "step": lambda z, _: float(z > 0),
    "isolation": lambda z, _: 1 - _exp(-z * math.log(2)),
}


def _single(x):
    return struct.unpack("f", struct.pack("f", x))[0]


# Those that the saved samples use.
OPERATORS = {
    "constant": lambda table: table[0],
    "subtract": lambda _, a, b: a - b,
    "multiply": lambda _, a, b: a * b,
    "divide": lambda _, a, b: a / b,
    "absolute": lambda _, a: abs(a),
    "log1p": lambda _, a: math.log1p(a),
    "expm1": lambda _, a: math.expm1(a),
    "float32": lambda _, a: _single(a),
    "isnan": lambda _, a: math.isnan(a),
    "where": lambda _, test, a, b: a if test else b,
    "lookup": lambda table, at: table[int(at)] if 0 <= at < len(table) else math.nan,
    "search": lambda table, a: a if math.isnan(a) else sum(entry < a for entry in table),
}


def _run(program, inputs):
    values = [math.nan if value is None else value for value in inputs]
    for operation in program["operations"]:
        constants = list(map(float, operation.get("constants", [])))
        operands = [values[at] for at in operation.get("operands", [])]
        values.append(OPERATORS[operation["operator"]](constants, *operands))
    return [None if math.isnan(values[at]) else values[at] for at in program["results"]]


def _interpolated(z, xs, ys):
    z = min(max(z, xs[0]), xs[-1])
    k = min(sum(x <= z for x in xs[1:]), len(xs) - 2)
    return ys[k] + (z - xs[k]) * (ys[k + 1] - ys[k]) / (xs[k + 1] - xs[k])


def _dot(weights, scores):
    return sum(weight * score for weight, score in zip(weights, scores, strict=True))


def _step(step, scores):
    match step["step"]:
        case "affine":
            shifts = zip(scores, cycle(step["shift"]), strict=False)
            return [z / step["divisor"] * step["scale"] + shift for z, shift in shifts]
        case "function":
            return [LINKS[step["name"]](z, scores) for z in scores]
        case "formula":
            return _run(step["program"], scores)
        case "complement":
            return [1 - scores[0], scores[0]]
        case "piecewise_linear":
            return [_interpolated(z, step["xs"], step["ys"]) for z in scores]
        case "linear":
            rows = zip(step["weights"], step["intercepts"], strict=True)
            return [_dot(row, scores) + intercept for row, intercept in rows]
        case "weighted_mean":
            width = len(scores) // len(weights := step["weights"])
            return [_dot(weights, scores[k::width]) / sum(weights) for k in range(width)]
        case "normalise":
            return [z / sum(scores) if sum(scores) else step["when_empty"] for z in scores]
        case "vote":
            winner = _winner(step["n_classes"], step["decision"], scores)
            return [float(k == winner) for k in range(step["n_classes"])]
        case "members":
            parts = [_steps(m["steps"], scores[m["start"] : m["stop"]]) for m in step["members"]]
            return [z for part in parts for z in part]


def _steps(steps, scores):
    for step in steps:
        scores = _step(step, scores)
    return scores


def _steps_of(target):
    """A target of version 1 has a link in place of steps."""
    if "steps" in target:
        return target["steps"]
    return [
        {"step": "affine", "divisor": 1, "scale": target["link_scale"], "shift": [0]},
        {"step": "function", "name": target["link"]},
        *([{"step": "complement"}] if target["n_raw"] < len(target["classes"]) else []),
    ]


def answers(document, row):
    """The raw scores, each target's outputs and each one's prediction. None if it is refused."""
    columns = list(document["features"])
    values = [_compared(*pair) for pair in zip(columns, row, strict=True)]
    if derived := document.get("derived"):
        columns += derived["columns"]
        values += _run(derived["program"], values)
    if any(map(_is_refused, columns, values)):
        return None
    raw, outputs, predictions = _raw_scores(document, values), [], []
    left = iter(raw)
    for target in document["targets"]:
        scores, steps = [next(left) for _ in range(target["n_raw"])], _steps_of(target)
        outputs.append(_steps(steps, scores))
        if classes := target["classes"]:
            deciding = _steps(steps[: target.get("decided_after", 0)], scores)
            predictions.append(classes[_winner(len(classes), target["decision"], deciding)])
        else:
            predictions.append(outputs[-1][0])
    return {"raw": raw, "outputs": outputs, "predictions": predictions}


def _compared(feature, value):
    if value is None or feature["kind"] == "number":
        return value
    value, known = value.strip(" ") if feature["trims"] else value, feature["categories"]
    return known.index(value) if value in known else len(known)


def _is_refused(feature, value):
    if value is None:
        return feature["refuses_missing"]
    low, high = feature["limits"]
    is_outside = (low is not None and value < low) or (high is not None and value > high)
    return is_outside or (feature.get("refuses_unknown") and value == len(feature["categories"]))


def _raw_scores(document, values):
    sums, feature, n_trees = (
        list(document["start"]),
        document["feature"],
        len(document["first_score"]),
    )
    for node, first in enumerate(document["first_score"]):
        while feature[node] != -1:
            value, cuts = values[feature[node]], _list(document["cuts"], document["n_cuts"], node)
            side = (
                document["missing_right"][node] if value is None else sum(c < value for c in cuts)
            )
            node = n_trees + 2 * sum(tested != -1 for tested in feature[:node]) + side % 2
        for score, value in enumerate(_leaf(document, document["value_row"][node], values), first):
            sums[score] += value
    pairs = zip(sums, document["bias"], strict=True)
    return [total / document["divisor"] * document["scale"] + bias for total, bias in pairs]


def _leaf(document, row, values):
    if linear := document["linear"]:
        inputs = [values[i] for i in _list(linear["features"], linear["n_terms"], row)]
        if None not in inputs:
            factors = _list(linear["coefficients"], linear["n_terms"], row)
            terms = (a * b for a, b in zip(factors, inputs, strict=True))
            return list(accumulate(terms, initial=linear["constant"][row]))[-1:]
    return document["values"][row]


def _list(items, lengths, index):
    return items[sum(lengths[:index]) :][: lengths[index]]


def _winner(n_classes, rule, scores):
    scores, rivals = scores * (n_classes // len(scores)), list(range(n_classes))
    if rule and scores[rule["winner"]] > rule["cut"]:
        return rule["winner"]
    if rule:
        rivals.remove(rule["winner"])
    return max(rivals, key=scores.__getitem__)
