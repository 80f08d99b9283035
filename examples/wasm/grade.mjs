// Grades apples with WebAssembly. A page can run this same file, as <script type="module" src="grade.mjs">.
import { CLASSES, N_OUTPUTS, category, predict, predictBatch } from "./predict.wasm.mjs";

console.log(predict({ size_cm: 7.5, colour: "red", spots: 0 }));

// In bulk, a row is its numbers in the order of FEATURES, with NaN for a missing value.
const rows = new Float64Array([7.5, category("colour", "red"), 0, NaN, category("colour", "green"), 5]);
const probabilities = new Float64Array(2 * N_OUTPUTS);
predictBatch(rows, probabilities);
for (const r of [0, 1]) {
  const good = probabilities[r * N_OUTPUTS + CLASSES.indexOf("good")];
  console.log(`apple ${r + 1} is ${good > 0.5 ? "likely" : "unlikely"} to be good`);
}
