// What is typed in a box, read as `treecompile predict` reads that cell of a CSV file.

class Unreadable extends Error {}

const PLAIN_NUMBER = /^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)$/i;
const DECORATED = new RegExp(`^([-+]?) *(?:${model.units} *)?([-+]?)(.*?) *${model.units}?$`);
const ISO_8601 = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(?:\.(\d{1,6}))?)?)?$/;
const LONGEST_DECORATED = 100;

// Gives a feature's number for a text: NaN if it means missing, and for a date its seconds.
function readCell(feature, typed) {
  const text = typed.trim();
  if (model.missingWords.includes(text)) return NaN;
  return feature.isDate ? readDate(text) : readNumber(feature, text);
}

function readNumber(feature, text) {
  if (PLAIN_NUMBER.test(text)) return Number(text.replace(/inf(inity)?/i, "Infinity"));
  if (/^(true|false)$/i.test(text)) return Number(text.toLowerCase() === "true");
  const readings = new Set([".", ","].flatMap((mark) => decoratedNumber(text, mark) ?? []));
  const [number, other] = readings;
  if (number === undefined) throw new Unreadable("takes a number, such as 1234.5");
  // Dollars and pounds are written with a decimal point.
  if (other !== undefined && !/^[$£]/.test(text)) {
    throw new Unreadable(`could be ${number} or ${other}, so type one of those`);
  }
  return text.includes("%") && number ? onItsScale(feature, number) : number;
}

// Reads `$1,200`, `12%`, `(30)` or `30-` with one decimal mark, or gives null.
function decoratedNumber(typed, mark) {
  if (typed.length > LONGEST_DECORATED) return null;
  const text = Array.from(typed, (char) => model.typography[char] ?? char).join("");
  const signed = text.replace(/^\((.*)\)$|^(.*)-$/, "-$1$2");
  const [, before, after, digits] = DECORATED.exec(signed) ?? [];
  if (digits === undefined || !new RegExp(`^(?:${model.digits[mark]})$`).test(digits)) return null;
  const ungrouped = digits.replace(new RegExp(`[^\\deE${mark}+-]`, "g"), "").replace(",", ".");
  return PLAIN_NUMBER.test(before + after + ungrouped) ? Number(before + after + ungrouped) : null;
}

function onItsScale(feature, percentage) {
  if (feature.fullPercentage === 100 || feature.sentinels.includes(percentage)) return percentage;
  // Dividing by 100 could miss the nearest double, and so fall on the wrong side of a cut.
  const [digits, exponent] = percentage.toExponential().split("e");
  const share = Number(`${digits}e${exponent - 2}`);
  if (feature.fullPercentage === 1) return share;
  throw new Unreadable(`was trained on plain numbers, so type ${percentage} or ${share}`);
}

// Counts the seconds since 1970, with no time zone.
function readDate(text) {
  const [, day, minute = "00:00", second = "00", fraction = ""] = ISO_8601.exec(text) ?? [];
  const moment = new Date(`${day}T${minute}:${second}Z`);
  // A Date takes 30 February for a day in March.
  if (Number.isNaN(moment.getTime()) || !moment.toISOString().startsWith(day)) {
    throw new Unreadable("takes a date, such as 2024-12-31 or 2024-12-31 23:59");
  }
  const whole = moment.getTime() / 1000;
  const seconds = (1e6 * whole + Number(fraction.padEnd(6, "0"))) / 1e6;
  // Far from 1970 a double is too coarse for 23:59:59.999999, which must stay in its second.
  return seconds < whole + 1 ? seconds : seconds - Math.abs(seconds) * 2 ** -53;
}
