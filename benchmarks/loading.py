"""The seconds that `tc.load` takes on large models. A live object's time includes its self-check.

benchmarks/run loading
"""

import time

from models import CACHE, Recipe, case

import treecompile as tc

LARGE = {
    "lgbm-1000x255": Recipe("lightgbm", "flights", 1000, {"num_leaves": 255}),
    "xgb-1000x255": Recipe(
        "xgboost", "flights", 1000, {"max_leaves": 255, "max_depth": 0, "grow_policy": "lossguide"}
    ),
    "cat-1000x256": Recipe("catboost", "california", 1000, {"max_depth": 8}),
    "forest-full-california": Recipe("forest", "california", 100),
}


def report(name: str, form: str, source: object) -> tc.Model:
    start = time.perf_counter()
    model = tc.load(source)
    print(
        f"| {name} | {model.n_nodes:,} | {form} | {time.perf_counter() - start:.1f} |", flush=True
    )
    return model


def main() -> None:
    print("| Model | Nodes | From | Seconds |\n|---|---|---|---|")
    for name, recipe in LARGE.items():
        estimator, path = case(name, recipe).estimator, CACHE / name / "saved.json"
        model = report(name, "the live object", estimator)
        if recipe.library == "lightgbm":
            estimator.booster_.save_model(path)
        elif recipe.library == "catboost":
            estimator.save_model(str(path), format="json")
        elif recipe.library == "xgboost":
            estimator.get_booster().save_model(path)
        else:
            model.save(path)
        report(name, "our model.json" if recipe.library == "forest" else "its file", path)


if __name__ == "__main__":
    main()
