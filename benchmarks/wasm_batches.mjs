// Prints the nanoseconds a row of our module and of onnxruntime-web, for binaries.py:
//   node wasm_batches.mjs FOLDER MODEL.onnx
import assert from "node:assert";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import * as ort from "onnxruntime-web";

const [folder, onnxFile] = process.argv.slice(2);
const model = await import(pathToFileURL(`${folder}/predict.wasm.mjs`));
const floats = new Float32Array(new Uint8Array(readFileSync(`${folder}/rows.f32`)).buffer);
const nRows = floats.length / model.N_FEATURES;
const [rows, out] = [Float64Array.from(floats), new Float64Array(nRows * model.N_OUTPUTS)];

ort.env.wasm.numThreads = 1;
const session = await ort.InferenceSession.create(readFileSync(onnxFile), { logSeverityLevel: 3 });
const feeds = { [session.inputNames[0]]: new ort.Tensor("float32", floats, [nRows, model.N_FEATURES]) };
const wanted = session.outputNames.at(-1);
const rivals = [() => model.predictBatch(rows, out), () => session.run(feeds, [wanted])];

// ONNX holds thresholds and sums as float32, so a few of its rows go another way.
rivals[0]();
const theirs = (await rivals[1]())[wanted].data;
const nClose = out.filter((value, i) => Math.abs(value - theirs[i]) <= 1e-3 * (1 + Math.abs(value))).length;
assert.ok(nClose >= 0.95 * out.length, `only ${nClose} of ${out.length} answers agree`);

// Rivals take turns, and each keeps its best round. That leaves out the engine's first, slower code.
const best = [Infinity, Infinity];
for (let round = 0; round < 20; round++) {
  for (const [k, call] of rivals.entries()) {
    const start = performance.now();
    await call();
    best[k] = Math.min(best[k], performance.now() - start);
  }
}
console.log(JSON.stringify(best.map((milliseconds) => (milliseconds * 1e6) / nRows)));
