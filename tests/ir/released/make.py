"""Writes the files of this folder. Run it here, with release 0.1.0 installed."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import treecompile as tc

SAVED = Path(__file__).parent.parent / "saved"

for name in ("links", "decisions", "linear"):
    model = tc.load(SAVED / f"v1_{name}.model.json")
    rows = json.loads((SAVED / f"v1_{name}.answers.json").read_text())["rows"]
    model.predict(rows)  # which fills caches that go into the pickle
    Path(f"{name}.pickle").write_bytes(pickle.dumps(model))

compiled = tc.compile(SAVED / "v1_decisions.model.json", explain=True)
compiled._native.binary = compiled._native.binary._replace(content=b"")  # it is never loaded
Path("compiled.pickle").write_bytes(pickle.dumps(compiled))

Path("table.csv").write_text("x,y\n" + "1,a\n2,b\n" * 6)
targets = ["--target", "python", "--target", "sql", "--target", "c"]
command = [sys.executable, "-m", "treecompile", "train-and-emit", "table.csv", "-o", "generated"]
subprocess.run([*command, *targets], check=True)
generated = {path.name: path.read_text() for path in sorted(Path("generated").iterdir())}
Path("generated.json").write_text(json.dumps(generated, indent=0) + "\n")
