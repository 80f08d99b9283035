// Nodes in the words of `treecompile show`. There can be millions, so they are worded on demand.

const rounded = (value, digits) => String(Number(value.toPrecision(digits)));
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const counted = (number) => number.toLocaleString("en");
const classColour = (index) => model.palette[index % model.palette.length];

// Writes a predicted value to six digits, or to two decimals where that keeps more.
function figure(value) {
  const nDigits = Math.abs(value) < 1e15 ? Math.abs(value).toFixed(0).length + 2 : 6;
  return rounded(value, Math.min(Math.max(nDigits, 6), 15));
}

// Users' words only ever enter the page as text nodes, through this.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) made.append(child);
  return made;
}

const byId = (id) => document.getElementById(id);
// Keeps a user's text that reads from right to left from reordering what is around it.
const isolated = (text) => element("bdi", {}, text);
const unbroken = (text) => element("span", { className: "unbroken" }, text);
const note = (...children) => element("p", { className: "note" }, ...children);

function dateText(seconds) {
  const whole = Math.floor(seconds);
  const moment = new Date(1000 * whole);
  if (!(moment.getUTCFullYear() >= 1 && moment.getUTCFullYear() <= 9999)) return seconds;
  const [day, time] = moment.toISOString().slice(0, 19).split("T");
  const fraction = seconds === whole ? "" : (seconds - whole).toFixed(6).slice(1);
  return time + fraction === "00:00:00" ? day : `${day} ${time}${fraction}`;
}

// Each child of a split with the answer that leads to it, yes first.
function branchesOf(split) {
  const yesIsRight = forest.yes_right[split];
  const takesMissing = !model.columns[forest.features[split]].refusesMissing;
  return [["yes", yesIsRight], ["no", 1 - yesIsRight]].map(([answer, right]) => [
    leftOf(split) + right,
    takesMissing && forest.missing_right[split] === right ? `${answer} or missing` : answer,
  ]);
}

// The codes of the categories that go to one child of a split.
function codesGoing(split, child) {
  const { categories } = model.columns[forest.features[split]];
  return [...categories.keys()].filter((code) => childFor(split, code) === child);
}

// Words a split, in parts. With `isExact`, its cuts keep all their digits.
function question(split, isExact = false) {
  const { shortName, shortCategories, isDate } = model.columns[forest.features[split]];
  const rows = cutRowsOf(split);
  if (!rows.length) return [isolated(shortName), " is present?"];
  if (shortCategories.length) {
    const [[yes]] = branchesOf(split);
    const codes = codesGoing(split, yes);
    const others = codes.splice(model.mostMembers);
    const members = codes.map((code) => isolated(shortCategories[code]));
    if (others.length) members.push(`${counted(others.length)} others`);
    const before = (k) => (k === 0 ? " is " : k === members.length - 1 ? " or " : ", ");
    return [isolated(shortName), ...members.flatMap((member, k) => [before(k), member]), "?"];
  }
  // The last cut is an upper bound, and those before it alternate.
  return rows.flatMap((row, k) => {
    const cut = (isExact ? forest.cuts : forest.short_cuts)[row];
    const holdsCut = cut <= forest.cuts[row];
    const isUpper = (rows.length - k) % 2 === 1;
    const operator = isUpper ? (holdsCut ? "<=" : "<") : holdsCut ? ">" : ">=";
    const test = `${operator} ${isDate ? dateText(cut) : cut}${k === rows.length - 1 ? "?" : ""}`;
    const joint = k === rows.length - 1 ? "" : isUpper ? " or " : " and ";
    return [isolated(shortName), " ", unbroken(test), joint];
  });
}

// Tells whether a reader of the shortened cuts would send a value to another child than `child`.
function misleads(split, value, child) {
  if (Number.isNaN(value)) return false;
  const isPassed = (row) => {
    const short = forest.short_cuts[row];
    return short <= forest.cuts[row] ? value > short : value >= short;
  };
  return leftOf(split) + (cutRowsOf(split).filter(isPassed).length % 2) !== child;
}

// The class that wins in a leaf, for each target. Only for a model that `hasShares`.
function winnersOf(leaf) {
  const start = forest.value_rows[leaf] * model.targets.length;
  return [...forest.winners.subarray(start, start + model.targets.length)];
}

function outcome(leaf) {
  const values = plainValues(leaf);
  if (model.hasShares) {
    const word = (winner, k) => {
      const { shortClasses, firstOutput } = model.targets[k];
      const share = values[firstOutput + winner];
      return shortClasses[winner] + (share < 1 ? ` ${percent(share)}` : "");
    };
    return winnersOf(leaf).map(word).join(", ");
  }
  const plain = values.map(figure).join(", ");
  if (!forest.linear_starts) return plain;
  const terms = termsOf(leaf).map(([column, factor]) =>
    ` ${factor < 0 ? "-" : "+"} ${figure(Math.abs(factor))} * ${model.columns[column].shortName}`);
  const fallback = terms.length ? ` (${plain} if one is missing)` : "";
  return figure(forest.linear_constants[forest.value_rows[leaf]]) + terms.join("") + fallback;
}

function statistics(node) {
  const weight = forest.weights[node];
  const rows = model.countsRows
    ? `${counted(weight)} row${weight === 1 ? "" : "s"}`
    : `weight ${rounded(weight, 4)}`;
  const impurity = forest.impurities?.[node].toLocaleString("en", { maximumSignificantDigits: 3 });
  return impurity ? `${rows}, ${model.criterion} ${impurity}` : rows;
}

// The number of each node of a tree, as pictures and `--node` count them.
function nodeNumbers(tree) {
  const numbers = new Map([[tree, 1]]);
  for (const node of numbers.keys()) {
    if (isSplit(node)) for (const [child] of branchesOf(node)) numbers.set(child, numbers.size + 1);
  }
  return numbers;
}

