"""Damage to model files that keeps most of their structure, and what any opened model must do."""

import copy
import json
import re
import struct

import numpy as np
import pandas as pd

import treecompile as tc
from treecompile.importers.xgboost import ubjson
from treecompile.ir.predicting.inputs import refused_cells
from treecompile.probing import make_probes, raw_columns

NUMBERS = [0, 1, -1, 2, 3, 255, 2**24, 2**31, 2**53, 2**63 - 1, -(2**63), 10**30, 10**400]
NUMBERS += [0.5, -0.0, 5e-324, 1e39, 1e308, -1e308, float("inf"), float("-inf"), float("nan")]
TEXTS = ["", " ", "x", "a\0b", "\ud800", "*/", "two\nlines", "é", "[1,2]", "{}", "float32"]
VALUES = [*NUMBERS, *map(str, NUMBERS), *TEXTS, None, True, False, [], [[]], [0], {}]


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


def _some_place(document, random):
    """Half the time by descent, so that a long list does not draw all the damage."""
    if random.random() < 0.5:
        return random.choice(list(_places(document)))
    holder = document
    while True:
        key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key]) or random.random() < 0.1:
            return holder, key
        holder = holder[key]


def _damage(document, random):
    holder, key = _some_place(document, random)
    old, way = holder[key], random.randrange(7)
    if way == 0 and holder is not document:
        del holder[key]
    elif way == 1 and isinstance(holder, list):
        holder.insert(key, copy.deepcopy(old))
    elif way == 2:
        alike = [h[k] for h, k in _places(document) if type(h[k]) is type(old)]
        holder[key] = copy.deepcopy(random.choice(alike))
    elif way == 3 and isinstance(old, int):
        holder[key] = not old if isinstance(old, bool) else old + random.choice([-1, 1])
    else:
        alike = [value for value in VALUES if type(value) is type(old)]
        holder[key] = copy.deepcopy(random.choice(alike if way < 6 and alike else VALUES))


def _as_ubjson(value):
    def counted(text):
        data = text.encode(errors="surrogatepass")
        return b"L" + struct.pack(">q", len(data)) + data

    if isinstance(value, dict):
        return b"{" + b"".join(counted(k) + _as_ubjson(v) for k, v in value.items()) + b"}"
    if value and isinstance(value, list) and all(type(item) is float for item in value):
        with np.errstate(over="ignore"):
            return b"[$d#L" + struct.pack(">q", len(value)) + np.array(value, ">f4").tobytes()
    if isinstance(value, list):
        return b"[" + b"".join(map(_as_ubjson, value)) + b"]"
    if isinstance(value, str):
        return b"S" + counted(value)
    if type(value) is int:
        return b"L" + struct.pack(">q", max(min(value, 2**63 - 1), -(2**63)))
    constant = {None: b"Z", True: b"T", False: b"F"}
    return b"D" + struct.pack(">d", value) if type(value) is float else constant[value]


def _damaged_text(text, random):
    if random.random() < 0.2:
        lines = text.split("\n")
        place = random.randrange(len(lines))
        lines[place : place + 1] = random.choice([[], [random.choice(lines)], [lines[place]] * 2])
        return "\n".join(lines)
    # The parameters are most of a file, and all but one are ignored.
    words = [
        word
        for word in re.finditer(r'[^\s=:,"\[\]]+', text)
        if not text.find("\nparameters:") < word.start() < text.find("end of parameters")
    ]
    word = random.choice(words)
    new = random.choice([random.choice(words)[0], str(random.choice(VALUES)), f"{word[0]} 1"])
    return text[: word.start()] + new + text[word.end() :]


def mutated(content, random):
    n_changes = random.choice([1, 1, 2, 4])
    if content.startswith(b"tree"):
        text = content.decode()
        for _ in range(n_changes):
            text = _damaged_text(text, random)
        return text.encode(errors="surrogatepass")
    is_binary = content.startswith(b"{L")
    document = json.loads(
        json.dumps(ubjson.parse(content), default=np.ndarray.tolist) if is_binary else content
    )
    for _ in range(n_changes):
        _damage(document, random)
    return _as_ubjson(document) if is_binary else json.dumps(document).encode()


def opened_and_used(content, folder):
    """The model in a file, once it has predicted, been saved and emitted. None if it is refused."""
    (folder / "given").write_bytes(content)
    try:
        model = tc.load(folder / "given")
    except tc.TreecompileError as refusal:
        assert "given" in str(refusal) or "limit" in str(refusal)
        return None
    model.save(folder / "saved")
    reopened = tc.load(folder / "saved")
    encoded = make_probes(model, 20).encoded
    encoded = encoded[~refused_cells(model.columns, encoded).any(axis=1)]
    rows = pd.DataFrame(dict(zip(model.feature_names, raw_columns(model, encoded), strict=True)))
    assert len(model.predict(rows)) == len(rows)
    np.testing.assert_array_equal(reopened.predict_raw(rows), model.predict_raw(rows))
    # Python holds any model, and its code must give the model's answers.
    report = tc.verify(model, targets=["python"])
    assert report.ok, str(report)
    assert all(text.encode() for text in tc.emit(model, "c", layout="tables").values())
    if not any("\0" in str(name) for f in model.features for name in (f.name, *f.categories)):
        assert all(text.encode() for text in tc.emit(model, "sql", table="t").values())
    return model
