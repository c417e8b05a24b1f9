// Numbers and times, as people read and type them.

export function number(value, digits = 6) {
  if (typeof value !== "number") return value ?? "";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e9)) return Number(value.toPrecision(digits)).toExponential();
  return String(size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

export const quantity = (value, unit, digits) => [number(value, digits), unit].join(" ").trim();
export const withUnit = ({ key, unit }) => (unit ? `${key} (${unit})` : key);
export const plural = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
export const words = (name) => name.toLowerCase().replaceAll("_", " ");

// An output of which only a limit is known is that limit, such as "<5".
export const measured = ({ outputs, bounds }, key) => outputs?.[key] ?? bounds?.[key];

export function rangeOf({ bounds, values, step, allow_zero }) {
  if (values) return values.length > 8 ? `${values.slice(0, 8).join(", ")} and ${values.length - 8} more` : values.join(", ");
  return `${allow_zero ? "0, or " : ""}${number(bounds[0])} to ${number(bounds[1])}${step ? ` in steps of ${step}` : ""}`;
}

export function goalOf({ objective, target, min, max }) {
  const parts = [objective === "target" ? `target ${target}` : objective, min != null && `at least ${min}`, max != null && `at most ${max}`];
  return parts.filter(Boolean).join(", ") || "recorded";
}

// A prediction with its 95% range, to the range's second digit. An exact one has no range.
export function prediction({ mean, sd }, unit) {
  if (sd === 0) return quantity(mean, unit, 4);
  const reach = 1.96 * sd;
  const magnitude = (x) => Math.floor(Math.log10(Math.abs(x)));
  const digits = mean !== 0 ? 2 + magnitude(mean) - magnitude(reach) : 4;
  return `${number(mean, Math.min(Math.max(digits, 1), 8))} ± ${quantity(reach, unit, 2)}`;
}

// A browser's own number field may drop a decimal comma without a word, and
// turn 12,5 into 125.
export function parseNumber(text, name) {
  text = text.trim().replace("−", "-");
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    throw new Error(`${name}: ${text} could be ${text.replace(",", ".")} or ${text.replace(",", "")}; type one of those.`);
  }
  const value = Number(text.replace(",", "."));
  if (!/^[+-]?[\d.,]+(e[+-]?\d+)?$/i.test(text) || !Number.isFinite(value)) throw new Error(`${name} must be a number.`);
  if (value === 0 && /^[^e]*[1-9]/i.test(text)) throw new Error(`${name} is too small to tell from 0.`);
  return value;
}

// Digits alone, since 1.000 is a thousand to some.
export function parseWhole(text, name, least = 0) {
  const value = Number(text);
  if (!/^\d+$/.test(text.trim()) || value < least) throw new Error(`${name} must be a whole number in plain digits, ${least} or more.`);
  if (!Number.isSafeInteger(value)) throw new Error(`${name} is too large.`);
  return value;
}

export function duration(seconds) {
  if (seconds < 120) return `${number(seconds, 2)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${number(seconds / 3600, 2)} h`;
}

const dayAndTime = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });
const timeOfDay = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
const dateOnly = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
export const when = (at) => (at ? dayAndTime.format(new Date(at)) : "");
export const clock = (at) => (at ? timeOfDay.format(new Date(at)) : "");
export const timestamp = (at) => `${dateOnly.format(new Date(at))} ${clock(at)}`;
