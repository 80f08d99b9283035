"""Grades apples with a wheel, which needs no other package and no compiler."""

import apples

crate = [
    {"size_cm": 7.5, "colour": "red", "spots": 0},
    {"size_cm": None, "colour": "green", "spots": 5},
]
for row, grade in zip(crate, apples.predict_batch(crate), strict=True):
    [(name, value, _)] = apples.reasons(row, most=1, toward=grade)
    print(f"{grade}, mainly because {name} is {value}")
