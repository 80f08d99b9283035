"""Derived columns and answer steps in SQL, with numpy's arithmetic on every engine.

NULL stands for NaN. Where an engine has no infinity, its largest double stands for that.

1. `bounds.py` works out which values each operation can give.
2. `rewriting.py` builds the operators that the engine lacks from those it has, by `substitutes.py`.
3. `spellings.py` writes each operation, with the `guards.py` that its bounds call for.
4. `printing.py` joins those into named formulas.
5. `reach.py` refuses the few rows on which the engine cannot follow numpy.
"""
