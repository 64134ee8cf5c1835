// Writes the tables by asking Node's Intl: `node generate.mjs`, with the Node that `make v8` installs and with go on
// the PATH. Run it again when that Node's ICU changes. The Go files describe each table's layout.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";

/** @param {string} name @param {(string | number)[][]} rows */
function write(name, rows) {
  const header = `# Made by generate.mjs from what ICU ${process.versions.icu} answers. The facts are Unicode CLDR's.`;
  writeFileSync(new URL(`tables/${name}.txt`, import.meta.url), [header, ...rows.map((row) => row.join("\t")), ""].join("\n"));
}

const letters = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
const threeLetters = letters.flatMap((a) => letters.flatMap((b) => letters.map((c) => a + b + c)));

/** @param {Intl.NumberFormatOptions} options @param {number} value */
const around = (options, value) =>
  new Intl.NumberFormat("en-US", { ...options, minimumFractionDigits: 0 }).format(value).split(String(value));

function currencies() {
  return threeLetters.flatMap((currency) => {
    const style = /** @type {const} */ ("currency");
    const row = [
      currency,
      new Intl.NumberFormat("en-US", { style, currency }).resolvedOptions().maximumFractionDigits ?? 2,
      around({ style, currency }, 7)[0],
      around({ style, currency, currencyDisplay: "narrowSymbol" }, 7)[0],
      ...[1, 7].map((n) => n.toLocaleString("en-US", { style, currency, currencyDisplay: "name", minimumFractionDigits: 0 }).slice(2)),
    ];
    return row.join() === [currency, 2, `${currency}\u00a0`, `${currency}\u00a0`, currency, currency].join() ? [] : [row];
  });
}

function units() {
  const simple = Intl.supportedValuesOf("unit");
  return /** @type {const} */ (["long", "short", "narrow"]).flatMap((unitDisplay) => {
    /** @param {string} unit */
    const forms = (unit) => [1, 7].map((n) => n.toLocaleString("en-US", { style: "unit", unit, unitDisplay }).slice(1));
    /** @param {string} unit */
    const per = (unit) => forms(`stone-per-${unit}`)[1].slice(forms("stone")[1].length);
    const rows = simple.map((unit) => [`${unit} ${unitDisplay}`, ...forms(unit), per(unit)]);
    for (const [i, top] of simple.entries()) {
      for (const [j, bottom] of simple.entries()) {
        const [one, other] = forms(`${top}-per-${bottom}`);
        if (one !== rows[i][1] + rows[j][3] || other !== rows[i][2] + rows[j][3]) rows.push([`${top}-per-${bottom} ${unitDisplay}`, one, other]);
      }
    }
    return rows;
  });
}

/** @param {string} timeZone @param {Intl.DateTimeFormatOptions["timeZoneName"]} timeZoneName */
function namer(timeZone, timeZoneName) {
  const { format } = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName, second: "numeric" });
  return (/** @type {number} */ time) => format(time).replace(/^\d+ /, "");
}

/** @param {string} text such as GMT-04:56:02 */
function secondsOf(text) {
  const [hours = 0, minutes = 0, seconds = 0] = text.slice(4).split(":").map(Number);
  return (text[3] === "-" ? -1 : 1) * (hours * 3600 + minutes * 60 + seconds) + 0;
}

/** Goes back through a zone's history for as long as each offset has had one name. @param {string} zone */
function history(zone) {
  const [offset, short, long] = /** @type {const} */ (["longOffset", "short", "long"]).map((style) => namer(zone, style));
  const names = new Map();
  let since = Date.UTC(2030, 0);
  while (since > 0) {
    // A name may lag behind a change of offset, so both sides of each change are looked at.
    let time = Math.max(since - 5 * 864e5, 0);
    if (offset(time) !== offset(since)) {
      let after = since;
      while (after - time > 1000) {
        const middle = time + Math.floor((after - time) / 2000) * 1000;
        if (offset(middle) === offset(since)) after = middle;
        else time = middle;
      }
      if (after < since) time = after;
    }
    const key = secondsOf(offset(time));
    const name = [short(time), long(time)].map((text) => (/^GMT[+-]/.test(text) ? "" : text)).join("=");
    if ((names.get(key) ?? name) !== name) break;
    names.set(key, name);
    since = time;
  }
  const timeless = /^(UTC|Etc\/GMT[+-][1-9]\d*)$/.test(zone);
  return [zone, secondsOf(offset(Date.UTC(1700, 0))), timeless ? -1e13 : since / 1000, ...[...names].map((pair) => pair.join("="))];
}

function zones() {
  const root = execFileSync("go", ["env", "GOROOT"], { encoding: "utf8" }).trim();
  const listed = readFileSync(`${root}/lib/time/zoneinfo.zip`, "latin1").matchAll(/[A-Z][\w/+-]*(?=TZif)/g);
  const legacy = ["US/Pacific-New", "Canada/East-Saskatchewan", ..."AST4 AST4ADT EST5 EST5EDT CST6 CST6CDT MST7 MST7MDT PST8 PST8PDT YST9 YST9YDT HST10".split(" ").map((name) => `SystemV/${name}`)];
  const aliases = [];
  for (const name of new Set([...[...listed].map(String), ...Intl.supportedValuesOf("timeZone"), ...threeLetters, ...legacy])) {
    try {
      const { timeZone } = new Intl.DateTimeFormat("en-US", { timeZone: name }).resolvedOptions();
      aliases.push([name.toLowerCase(), timeZone, timeZone === "UTC" && namer(name, "short")(0) === "GMT" ? "Etc/GMT+0" : timeZone]);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
    }
  }
  write("zones", aliases.map(([name, resolved, zone]) => (resolved === zone ? [name, zone] : [name, resolved, zone])).sort());
  write("zonenames", [...new Set(aliases.map((row) => row[2]))].sort().map(history));
}

/** The blocks whose order depends on no context but the pairs that collate.go knows. */
const BLOCKS = [[0, 0x6ff], [0x900, 0x97f], [0x1d00, 0x2bff], [0x2e00, 0x2e7f], [0x3000, 0x30ff], [0x1100, 0x11ff], [0x3131, 0x318e],
  [0x4e00, 0x9fff], [0xfb00, 0xfb06], [0xfe00, 0xfe0f], [0xfeff, 0xffee], [0x1f000, 0x1faff], [0xe0020, 0xe007f]];

function collation() {
  const [base, accent, cased, variant] = /** @type {const} */ (["base", "accent", "case", "variant"]).map((sensitivity) => new Intl.Collator("en-US", { sensitivity }).compare);
  const all = BLOCKS.flatMap(([from, to]) => Array.from({ length: to - from + 1 }, (_, i) => String.fromCodePoint(from + i)))
    .filter((c) => /\P{Cn}/u.test(c) && (c === c.normalize("NFD") || /[\u0419\u0439\u0622-\u0626]/.test(c)))
    .sort(variant);
  /** @param {string[]} sorted @param {(a: string, b: string) => number} compare */
  const classesOf = (sorted, compare) => sorted.reduce((classes, c, i) => {
    if (i === 0 || compare(sorted[i - 1], c) !== 0) classes.push([]);
    classes[classes.length - 1].push(c);
    return classes;
  }, /** @type {string[][]} */ ([]));

  // U+FFFF sorts last, so what comes before `x + "\uffff"` begins with x.
  const [ignorable, ...classes] = classesOf(all, base);
  const atoms = /** @type {string[][]} */ ([]);
  const expansions = [];
  for (const members of classes) {
    if (atoms.length > 0 && base(members[0], `${atoms[atoms.length - 1][0]}\uffff`) < 0) expansions.push(...members);
    else atoms.push(members);
  }

  // A mark that sorts before an earlier mark followed by the last one is two marks in one character.
  const [blank, ...marks] = classesOf(ignorable, accent);
  const simpleMarks = marks.filter((members, i) => !marks.slice(0, i).some(([mark]) => accent(members[0], `${mark}\u034f${marks[marks.length - 1][0]}`) <= 0));
  const upperFirst = new Intl.Collator("en-US", { caseFirst: "upper" }).compare;
  /** @param {string[]} members */
  const variants = (members) => classesOf(members, variant).map((equal) => {
    const upper = cased(equal[0], members[0]) !== 0 || upperFirst(equal[0], members[0]) < 0;
    return (upper ? "U" : "") + equal.map(hex).join(",");
  });
  const hex = (/** @type {string} */ c) => /** @type {number} */ (c.codePointAt(0)).toString(16);

  const rows = [["blank", blank.filter((c) => variant(c, "") === 0).map(hex).join(",")], ...simpleMarks.map((members) => ["mark", ...variants(members)])];
  // What joins a ligature is an accent that no character has alone, so half a surrogate pair stands for it.
  rows.splice(1 + simpleMarks.filter(([mark]) => accent(`a${mark}e`, "\u00e6") < 0).length, 0, ["mark", "d800"]);
  const spelled = marks.filter((members) => !simpleMarks.includes(members)).flat();
  const punctuation = new Intl.Collator("en-US", { ignorePunctuation: true }).compare;
  const numeric = new Intl.Collator("en-US", { numeric: true }).compare;
  const firstSymbol = atoms.find(([c]) => punctuation(c, "") !== 0);
  const firstDigit = atoms.find(([c]) => numeric(c, "0") >= 0);
  for (const members of atoms) {
    if (members === firstSymbol) rows.push(["symbols"]);
    if (members === firstDigit) rows.push(["numbers"]);
    const [plain, ...accented] = classesOf(members, accent);
    spelled.push(...accented.flat());
    const last = rows[rows.length - 1];
    if (!/^\p{Ideographic}$/u.test(members.join(""))) rows.push(["", ...variants(plain)]);
    else if (last[0] === "each" && last[1].length < 100) last[1] += plain[0];
    else rows.push(["each", plain[0]]);
  }

  // The rest are spelled with the characters above: exactly as to letters, and as to accents where that can be done.
  for (const c of [...spelled, ...expansions]) {
    let text = "";
    while (text.length < 12 && base(c, text) > 0) {
      let [low, high] = [0, atoms.length - 1];
      while (low < high) {
        const middle = (low + high + 1) >> 1;
        [low, high] = base(text + atoms[middle][0], c) <= 0 ? [middle, high] : [low, middle - 1];
      }
      text += atoms[low][0];
    }
    if (text === "" || base(c, text) !== 0) continue;
    const guesses = [text, c.normalize("NFKD"), ...simpleMarks.map(([mark]) => text + mark)];
    const exact = /[\u00df\u1e9e\u00e6\u00c6\u0153\u0152]/.test(c) ? `${text[0]}\ud800${text[1]}` : guesses.find((guess) => guess !== c && !guess.includes("\u00b7") && accent(guess, c) === 0 && ![...guess].some((part) => spelled.includes(part) || expansions.includes(part)));
    rows.push([exact ? "accents" : "letters", hex(c), [...(exact ?? text)].map(hex).join(",")]);
  }
  return rows;
}

/** The layouts of dates and times in digits, in the locales that programs use for them besides en-US. */
function layouts() {
  const sample = new Date(Date.UTC(2026, 0, 5, 4, 7, 9));
  /** @type {Record<string, string>} */
  const fields = { 2026: "y", 26: "yy", 1: "M", "01": "MM", 5: "d", "05": "dd", 4: "h", "04": "hh", 7: "m", "07": "mm", 9: "s", "09": "ss" };
  const widths = /** @type {const} */ ([undefined, "numeric", "2-digit"]);
  const triples = widths.flatMap((a) => widths.flatMap((b) => widths.map((c) => [a, b, c])));
  const keyOf = (/** @type {(string | undefined)[]} */ triple) => triple.map((width) => width?.[0] ?? "-").join("");

  return ["sv-SE", "en-CA", "en-GB", "zh-CN"].flatMap((locale) => {
    const partsOf = (/** @type {Intl.DateTimeFormatOptions} */ options, time = +sample) => new Intl.DateTimeFormat(locale, { timeZone: "UTC", ...options }).formatToParts(time);
    /** @param {Intl.DateTimeFormatOptions} options */
    const patternOf = (options) =>
      partsOf(options).map(({ type, value }) => (type === "literal" ? value.replace("\u202f", " ") : type === "dayPeriod" ? "a" : fields[value])).join("");
    const periods = [0, 432e5].map((later) => partsOf({ hour: "numeric", hour12: true }, +sample + later).find(({ type }) => type === "dayPeriod")?.value ?? "");
    const glue = patternOf({ dateStyle: "short", timeStyle: "short" }).replace(patternOf({ dateStyle: "short" }), "").replace(patternOf({ timeStyle: "short" }), "");
    const usual = new Intl.DateTimeFormat(locale, { hour: "numeric" }).resolvedOptions().hourCycle ?? "";

    const rows = [[locale.toLowerCase(), locale, usual, glue, ...periods], [`${locale} short`, patternOf({ dateStyle: "short" })]];
    for (const [year, month, day] of triples.filter((triple) => triple[1] && (triple[0] || triple[2]))) {
      rows.push([`${locale} ${keyOf([year, month, day])}`, patternOf({ year, month, day })]);
    }
    for (const timeStyle of /** @type {const} */ (["short", "medium"])) rows.push([`${locale} ${usual} ${timeStyle}`, patternOf({ timeStyle })]);
    for (const hourCycle of /** @type {const} */ (["h12", "h23"])) {
      for (const [hour, minute, second] of triples.filter((triple) => triple[0] && (triple[1] || !triple[2]))) {
        rows.push([`${locale} ${hourCycle} ${keyOf([hour, minute, second])}`, patternOf({ hour, minute, second, hourCycle })]);
      }
    }
    return rows;
  });
}

const only = process.argv[2];
if (!only || only === "layouts") write("layouts", layouts());
if (!only || only === "currencies") write("currencies", currencies());
if (!only || only === "units") write("units", units());
if (!only || only === "collation") write("collation", collation());
if (!only || only === "zones") zones();
