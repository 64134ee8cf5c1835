// The body of a program that is given `kind`, `seed`, `count` and `zones`. It makes that many seeded calls of one
// kind, and returns each call and its outcome.

/* global kind, seed, count, zones */

let state = seed;
function random() {
  state = (Math.imul(state, 1664525) + 1013904223) | 0;
  const mixed = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d);
  return ((mixed ^ (mixed >>> 13)) >>> 0) / 2 ** 32;
}
const below = (n) => Math.floor(random() * n);
const pick = (list) => list[below(list.length)];
const words = (text) => text.split(" ");
const range = (from, to) => Array.from({ length: to - from + 1 }, (_, i) => from + i);
const digits = (n) => Array.from({ length: n }, () => pick([..."0123456789005599"])).join("");

/** Each option is there with its own chance, and now and then has a wrong value. */
function some(table) {
  const options = {};
  for (const [name, [chance, values]] of Object.entries(table)) {
    if (random() < chance) options[name] = random() < 0.004 ? pick(["wrong", -1, null, 101, ""]) : pick(values);
  }
  return options;
}

const locale = () => (random() < 0.97 ? pick([undefined, "en-US", "en"]) : pick(["EN-us", [], ["en", "de"], "default", "en_US", "", [5], null, "e"]));

function number() {
  const sign = pick(["", "", "-"]);
  const text = pick([
    () => `${digits(1 + below(7))}.${digits(1 + below(5))}`,
    () => `${digits(1)}.${digits(1 + below(3))}`,
    () => digits(1 + below(17)),
    () => `${digits(1 + below(4))}e${below(44) - 22}`,
    () => `9.${"9".repeat(below(6))}${below(10)}e${below(20) - 4}`,
    () => pick(words("0 1 1 2 3 11 21 1000 1e6 0.001 0.01 0.5 1.5 2.5 NaN Infinity 1e21 5e-324 1.7976931348623157e308")),
  ])();
  return Number(sign + text);
}

const rounding = {
  minimumIntegerDigits: [0.1, range(1, 6)],
  minimumFractionDigits: [0.25, range(0, 3)],
  maximumFractionDigits: [0.3, [0, 1, 2, 2, 3, 5, 20]],
  minimumSignificantDigits: [0.1, range(1, 4)],
  maximumSignificantDigits: [0.2, [1, 2, 3, 4, 6, 21]],
  roundingIncrement: [0.08, [1, 2, 5, 10, 25, 50, 200, 2500, 5000]],
  roundingMode: [0.3, words("ceil floor expand trunc halfCeil halfFloor halfExpand halfTrunc halfEven")],
  roundingPriority: [0.15, words("auto morePrecision lessPrecision")],
  trailingZeroDisplay: [0.15, words("auto stripIfInteger")],
};
const units = words("acre bit byte celsius day degree fahrenheit fluid-ounce foot gallon gigabyte gram hour inch kilobyte kilometer liter megabyte meter mile mile-scandinavian millisecond minute month percent pound second week year");
const widths = words("narrow short long");
const figures = words("numeric 2-digit");

function time() {
  return pick([
    () => Math.floor(1e12 + random() * 8e11),
    () => Math.floor(1e12 + random() * 8e11),
    () => below(480000) * 36e5,
    () => Math.floor((random() - 0.5) * 1e13),
    () => (random() < 0.9 ? Math.floor(random() * 2e12) : pick([0, -1, 8.64e15, -8.64e15, -62167219200000, -1e14, 1e15, NaN])),
  ])();
}

const alphabets = [
  "abAB", "aAbB01 -_.", "0019a.", "aeEoO\u00e9\u00c9\u00e8\u00ea\u00f6\u00d6\u00f8\u00d8\u0301\u0323", "lLdDsS\u0142\u0141\u0111\u00df\u00e6\u00b7",
  "\u0438\u0439\u0418\u0419\u0435\u0451\u0306\u03b1\u03ac\u03c3\u03c2\u03a3", "\u3042\u3041\u30a2\u304b\u304c\u30fc\uac00\uac01\u4e2d\u6587",
].map((text) => [...text]);
const blocks = [[0, 127], [0, 0x24f], [0x300, 0x6ff], [0x900, 0x97f], [0x1d00, 0x2bff], [0x3000, 0x30ff], [0x4e00, 0x9fff], [0xff00, 0xffff], [0x1f000, 0x1faff]];

function texts() {
  const [from, to] = pick(blocks);
  const any = () => String.fromCodePoint(from + below(to - from + 1));
  const related = (c) => [c, c.toUpperCase(), c.toLowerCase(), c.normalize("NFKD"), c.normalize("NFKD")[0]];
  const alphabet = pick([() => pick(alphabets), () => [any(), any(), any()], () => related(any())])();
  const length = 1 + below(4);
  const first = Array.from({ length }, () => pick(alphabet));
  return [first.join(""), first.map((c) => (random() < 0.5 ? c : random() < 0.1 ? "" : pick(alphabet))).join("")];
}

const calls = {
  numbers() {
    const options = some({
      style: [0.7, words("decimal percent currency currency unit")],
      currency: [0.98, words("USD USD EUR JPY GBP CHF KWD CAD XOF XPF PLN SEK inr XXX ABC CLF XCG ESP EEK")],
      currencyDisplay: [0.4, words("code symbol narrowSymbol name")],
      currencySign: [0.3, words("standard accounting")],
      unit: [0.98, [pick(units), `${pick(units)}-per-${pick(units)}`]],
      unitDisplay: [0.6, widths],
      notation: [0.4, words("standard scientific engineering compact compact")],
      compactDisplay: [0.4, words("short long")],
      useGrouping: [0.2, [true, false, "min2", "auto", "always", "false", 0]],
      signDisplay: [0.3, words("auto never always exceptZero negative")],
      ...rounding,
    });
    const value = pick([number, number, number, () => BigInt(pick(["", "-"]) + digits(1 + below(25))), () => `${digits(1 + below(22))}.${digits(below(22))}`])();
    return [[locale(), options, value], (l, o, v) => {
      const format = new Intl.NumberFormat(l, o);
      return [format.format(v), v.toLocaleString(l, o), format.formatToParts(v), format.resolvedOptions()];
    }];
  },
  dates() {
    const [date, clock] = [pick([0, 0.5, 0.95]), pick([0, 0.5, 0.95])];
    const style = date + clock === 0 ? 0.6 : 0.005;
    const options = some({
      weekday: [0.3, widths], era: [0.08, widths], year: [date, figures], month: [date, [...figures, ...widths]], day: [date, figures],
      dayPeriod: [clock / 8, widths], hour: [clock, figures], minute: [clock, figures], second: [clock * 0.7, figures],
      fractionalSecondDigits: [clock / 6, [1, 2, 3]], timeZoneName: [0.25, words("short long shortOffset longOffset")],
      dateStyle: [style, words("full long medium short")], timeStyle: [style, words("full long medium short")],
      hour12: [0.2, [true, false]], hourCycle: [0.3, words("h11 h12 h23 h24")],
      timeZone: [0.6, ["UTC", "America/New_York", "europe/berlin", "Asia/Kolkata", "+05:45", "-03", "+00:00"]],
    });
    const method = pick(words("DateTimeFormat DateTimeFormat toLocaleString toLocaleDateString toLocaleTimeString"));
    return [[locale(), options, time(), method], (l, o, t) => {
      if (method !== "DateTimeFormat") return new Date(t)[method](l, o);
      const format = new Intl.DateTimeFormat(l, o);
      return [format.format(t), format.formatToParts(t), format.resolvedOptions()];
    }];
  },
  zones: () => [[pick(zones), pick(words("short long longOffset")), time()], (timeZone, timeZoneName, t) => {
    const format = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName, year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "numeric", second: "numeric" });
    return [format.format(t), format.resolvedOptions().timeZone];
  }],
  collation() {
    const options = some({
      numeric: [0.3, [true]], sensitivity: [0.4, words("base accent case variant")], caseFirst: [0.3, words("upper lower false")], ignorePunctuation: [0.2, [true]],
    });
    return [[options, ...texts()], (o, a, b) => [a.localeCompare(b, undefined, o), new Intl.Collator("en", o).compare(b, a)]];
  },
  parsing() {
    const list = (text) => text.split("|");
    const pieces = [
      pick(list("2024-01-05|2024-01-05|2024-1-5|2024/01/05|1/5/24|1/5/65|05.01.2024|13/01/2024|Jan 5, 2024|Fri, 05 Jan 2024|2024 March 5|Jan-05-2024|5th Jan|Sept 5|2024-01|2024|2/30/2024|0050-01-01|+275760-09-13|-000000-01-01|-000001-12-31")),
      pick(list("|T10:30|t10:30:15|T10:30:15.5|T24:00:00.000| 10:30| 10:30:15.0123456789012|, 3:04\u202fPM| 3:04pm| 12:00 AM| 13:00 PM| at 3:04| 24:00| 10:61| 9::")),
      pick(list("||Z| UTC| GMT+2| GMT+0530| GMT-05:00| +0200|+02:00|-0800|+02|+24:00| EST| pdt| CET| (a (b) c)")),
    ];
    const letters = [...pieces.join("")];
    while (random() < 0.4) letters.splice(below(letters.length + 1), below(2), pick(["", digits(1 + below(10)), ..." :-+.,/()TZ_\u00e9\u00a0\n\u2028\0"]));
    return [[letters.join("")], (text) => [Date.parse(text), `${new Date(text)}`]];
  },
  plurals: () => [[locale(), some({ type: [0.6, words("cardinal ordinal")], ...rounding }), pick([number(), below(130)])], (l, o, n) => {
    const rules = new Intl.PluralRules(l, o);
    return [rules.select(n), rules.resolvedOptions()];
  }],
  relative() {
    const unit = pick(words("second minute hour day week month quarter year")) + pick(["", "s"]);
    const value = pick([number(), below(5) - 2, below(3) - 1 + pick([0.004, -0.004, 0.006, -0.0001])]);
    return [[locale(), some({ style: [0.7, widths], numeric: [0.7, words("always auto")] }), value, unit], (l, o) => {
      const format = new Intl.RelativeTimeFormat(l, o);
      return [format.format(value, unit), format.formatToParts(value, unit), format.resolvedOptions()];
    }];
  },
  lists: () => [[locale(), some({ style: [0.7, widths], type: [0.7, words("conjunction disjunction unit")] }), range(1, below(5)).map(() => pick(["a", "b c", "d", ""]))], (l, o, list) => {
    const format = new Intl.ListFormat(l, o);
    return [format.format(list), format.formatToParts(list), format.resolvedOptions()];
  }],
};

const show = (value) => JSON.stringify(value, (_key, item) => (typeof item === "bigint" ? `${item}n` : Object.is(item, -0) ? "-0" : item));
return range(1, count).map(() => {
  const [args, call] = calls[kind]();
  try {
    return [show(args), show(call(...args))];
  } catch (error) {
    return [show(args), `${error.name}: ${error.message}`];
  }
});
