// The chart of what drove the prediction: the largest SHAP values, between the mean and the raw score.

const MOST_DRIVERS = 8;
const MOST_NODES_AT_ONCE = 100_000; // a larger model's chart waits for a pause in the typing
let pendingDrivers;

function showDrivers(reading) {
  if (!model.shap) return;
  const chart = byId("drivers");
  clearTimeout(pendingDrivers);
  chart.setAttribute("aria-busy", true);
  const draw = () => {
    chart.replaceChildren(...(reading.faults ? [note("There is no prediction to explain.")] : driverChart(reading)));
    chart.setAttribute("aria-busy", false);
  };
  if (forest.features.length > MOST_NODES_AT_ONCE) pendingDrivers = setTimeout(draw, 300);
  else draw();
}

function driverChart({ typed, row, result }) {
  const { target, winner } = answersOf(result)[byId("explained")?.value ?? 0];
  const [score, sign] = winner === undefined ? [target.firstOutput, 1] : target.pushes[winner];
  const base = sign * model.shap.baseValues[score];
  const values = shapValues(row, score).map((value) => sign * value);
  const noise = model.shap.negligible * values.reduce((most, x) => Math.max(most, Math.abs(x)), Math.abs(base));
  const strongest = [...values.keys()].filter((column) => Math.abs(values[column]) > noise);
  strongest.sort((a, b) => Math.abs(values[b]) - Math.abs(values[a]));
  const rest = strongest.splice(strongest.length > MOST_DRIVERS + 1 ? MOST_DRIVERS : Infinity);
  const bars = strongest.map((column) => [driverLabel(column, typed[column]), values[column]]);
  if (rest.length) {
    bars.push([[`${counted(rest.length)} more together`], rest.reduce((sum, column) => sum + values[column], 0)]);
  }
  const reach = Math.max(...bars.map(([, value]) => Math.abs(value)));
  const meaning = winner === undefined
    ? [`A bar to the right raises the ${target.unit}.`]
    : ["A bar to the right favours ", isolated(target.shortClasses[winner]), `, and raises its ${target.unit}.`];
  return [
    note(...meaning),
    element("table", { className: "bars" },
      totalRow("The mean in training", base),
      ...bars.map(([label, value]) => driverRow(label, value, reach)),
      totalRow("This row", sign * result.raw[score])),
  ];
}

function driverLabel(index, value) {
  const { shortName, shortCategories, isDate } = model.columns[index];
  const isDerived = index >= model.nFeatures;
  let words = isDate && !Number.isNaN(value) ? dateText(value) : isDerived ? figure(value) : String(value);
  if (shortCategories.length) words = shortCategories[value] ?? "(another value)";
  const shown = element("span", { className: !isDerived && holdsExample(index) ? "example" : "" });
  shown.append(isolated(Number.isNaN(value) ? "(missing)" : words));
  return [isolated(shortName), " = ", shown];
}

function driverRow(label, value, reach) {
  const style = `width: ${(50 * Math.abs(value)) / reach}%`;
  const size = Math.abs(value) < 1000 ? rounded(Math.abs(value), 3) : Math.abs(value).toFixed(0);
  return element("tr", { className: "driver" },
    element("th", { scope: "row" }, ...label),
    element("td", { className: "two-way" }, element("div", { className: `bar ${value > 0 ? "up" : "down"}`, style })),
    element("td", { className: "number" }, element("data", { value }, `${value > 0 ? "+" : "−"}${size}`)));
}

function totalRow(label, value) {
  return element("tr", { className: "total" },
    element("th", { scope: "row", colSpan: 2 }, label),
    element("td", { className: "number" }, element("data", { value }, figure(value))));
}
