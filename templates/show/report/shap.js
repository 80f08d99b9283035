// Exact path-dependent TreeSHAP, by the method that `ir/predicting/shapley.py` describes.

// Gives each column's SHAP value for one raw score.
function shapValues(row, score) {
  const { points, weights, unit } = model.shap;
  const values = new Float64Array(model.columns.length);
  // For each column: the share of the weight that passes its tests on the way, and whether the row does.
  const shares = new Float64Array(values.length).fill(1);
  const passes = new Uint8Array(values.length).fill(1);
  const perDepth = () => Array.from({ length: model.depth + 1 }, () => new Float64Array(points.length));
  const [products, sums] = [perDepth(), perDepth()];
  const factor = (share, passed, t) => share * (1 - t) + (passed ? t : 0);
  const slope = (share, passed, t) => (passed ? (1 - share) / factor(share, true, t) : -1 / (1 - t));

  // Leaves in `sums[depth]` the sum, over the leaves below a node, of their values times their products.
  function visit(node, depth, place) {
    const product = products[depth];
    const sum = sums[depth];
    if (!isSplit(node)) {
      const value = forest.values[forest.value_rows[node] * model.width + place];
      for (let k = 0; k < points.length; k++) sum[k] = value * product[k];
      return;
    }
    const column = forest.features[node];
    const share = shares[column];
    const passed = passes[column];
    const taken = childFor(node, row[column]);
    sum.fill(0);
    for (let child = leftOf(node); child <= leftOf(node) + 1; child++) {
      const step = branchShare(node, child);
      const follows = passed && child === taken;
      for (let k = 0; k < points.length; k++) {
        const change = passed ? factor(share * step, follows, points[k]) / factor(share, true, points[k]) : step;
        products[depth + 1][k] = product[k] * change;
      }
      shares[column] = share * step;
      passes[column] = follows;
      visit(child, depth + 1, place);
      for (let k = 0; k < points.length; k++) {
        const gain = slope(share * step, follows, points[k]) - slope(share, passed, points[k]);
        values[column] += weights[k] * gain * sums[depth + 1][k];
        sum[k] += sums[depth + 1][k];
      }
    }
    shares[column] = share;
    passes[column] = passed;
  }

  products[0].fill(1);
  forest.first_scores.forEach((first, tree) => {
    if (score >= first && score < first + model.width) visit(tree, 0, score - first);
  });
  return Array.from(values, (value) => value * unit);
}

// A child's share of its parent's weight, or a half if there is none.
function branchShare(split, child) {
  const weightOf = (node) => Math.max(forest.weights[node], 0);
  const total = weightOf(leftOf(split)) + weightOf(leftOf(split) + 1);
  return total > 0 ? weightOf(child) / total : 0.5;
}
