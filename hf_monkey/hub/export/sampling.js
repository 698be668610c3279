// What the module exports: texts are drawn freely, and kept if they meet the wishes and pass the filters.

const LONGEST = 10000;
// The steps that may pass without a new text: a few seconds of arithmetic, whatever the network's size.
// Once a text has shown that the wishes can be met, it is three times as many.
const PATIENCE = 2e9 / Object.values(MODEL.shapes).reduce((sum, [rows, length]) => sum + rows * length, 20000);
const RUDE_WORDS = new Set(MODEL.offensive.words.split(" "));

/** The kinds of text that the model tells apart. */
export const labels = Object.freeze([...MODEL.labels]);

/** The temperature that `sample` uses unless it is given one. */
export const defaultTemperature = MODEL.temperature;

/** Exactly `n` distinct texts. If they cannot be found, it throws an Error whose `texts` are those that were. */
export function sample(n = 10, options = {}) {
  return [...search(n, options)].filter((text) => text !== null);
}

/** `sample`, one try at a time: it yields each text, and null for each try that failed. */
export function* search(n = 10, options = {}) {
  const { label, prefix, suffix, minLength, maxLength, temperature, seed, ...rest } = options;
  refuseOthers(rest);
  const wanted = checked("n", n, 0, 1e6, true);
  const heat = checked("temperature", temperature ?? MODEL.temperature, 0.01, 50);
  const random = randomNumbers(checked("seed", seed ?? Math.floor(Math.random() * 2 ** 32), 0, 2 ** 53, true));
  const opener = openerOf(label);
  const first = begin(opener);
  const opening = inOpeningCase(spelled("prefix", prefix ?? "", opener), opener, first);
  const ending = spelled("suffix", suffix ?? "", opener);
  const wished = plainWords([...opening, " ", ...ending].join(""));
  const least = checked("minLength", minLength ?? 0, 0, LONGEST, true);
  const usual = Math.min(Math.max(least, opening.length + ending.length) + MODEL.textLimit, LONGEST);
  const most = Math.min(checked("maxLength", maxLength ?? usual, 1, LONGEST, true), MODEL.endsAt ?? LONGEST);
  const needed = Math.max(least, opening.length, ending.length);
  if (needed > most) throw new RangeError(`The wishes need ${needed} characters, and a text may have only ${most}.`);

  const origin = opening.reduce((state, char) => step(state, IDS.get(char)), first);
  const found = new Set();
  for (let wasted = 0; found.size < wanted; ) {
    const { chars, ended } = draw(origin, opening, most, heat, random);
    const text = chars.join("");
    const isWanted = ended && chars.length >= least && text.endsWith(ending.join(""));
    if (isWanted && !found.has(text) && passes(text, wished)) {
      found.add(text);
      wasted = 0;
      yield text;
    } else if ((wasted += chars.length - opening.length + 1) < PATIENCE * (found.size ? 3 : 1)) {
      yield null;
    } else {
      const advice = "Ask for fewer, or loosen the wishes; rare ones need `hf-monkey sample`, in Python.";
      throw Object.assign(new Error(`Found only ${found.size} of ${wanted} texts. ${advice}`), { texts: [...found] });
    }
  }
}

/** The model's surprise at `text` and its end, in nats. A character that it lacks has a high, fixed cost. */
export function score(text, options = {}) {
  const { label, ...rest } = options;
  refuseOthers(rest);
  const opener = openerOf(label);
  const chars = inKnownCase("text", typeof text === "string" ? text.trim() : text, opener);
  const tokens = chars.filter((char) => IDS.has(char)).map((char) => IDS.get(char));
  let state = begin(opener);
  let nats = (chars.length - tokens.length) * MODEL.unknownNats;
  for (const token of tokens) {
    nats -= logSoftmax(state.logits)[token];
    state = step(state, token);
  }
  return tokens.length === MODEL.endsAt ? nats : nats - logSoftmax(state.logits)[END];
}

/** One continuation of `opening`, which is given up once it would pass `most` characters. */
function draw(state, opening, most, temperature, random) {
  const chars = [...opening];
  while (chars.length !== MODEL.endsAt) {
    let left = random();
    const token = logSoftmax(state.logits, temperature).findIndex((logProb) => (left -= Math.exp(logProb)) < 0);
    if (token === END) break;
    if (token < FIRST_CHAR || chars.length === most) return { chars, ended: false };
    chars.push(MODEL.chars[token - FIRST_CHAR]);
    state = step(state, token);
  }
  return { chars, ended: true };
}

function passes(text, wished) {
  const malformed = /^$|^[\s\p{M}]|\s$|\n\s*\n/u.test(text) || text !== text.normalize("NFC");
  return !malformed && !isOffensive(text, wished) && !(MODEL.corpus && isCopy(text));
}

/** A mild word is let through if it is among those `wished` for. */
function isOffensive(text, wished) {
  const { stems, allowed } = MODEL.offensive;
  const isMild = (word) => RUDE_WORDS.has(word) && !wished.includes(word);
  const isRude = (word) => isMild(word) || stems.some((stem) => word.includes(stem));
  return plainWords(text).some((word) => isRude(word) && !allowed.includes(word));
}

function plainWords(text) {
  const plain = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  return plain.toLowerCase().match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
}

/** A counter, scrambled by MurmurHash3's finaliser, as numbers from 0 to 1. */
function randomNumbers(seed) {
  const scramble = (x) => {
    x = Math.imul(x ^ (x >>> 16), 0x85ebca6b);
    x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
    return (x ^ (x >>> 16)) >>> 0;
  };
  let counter = scramble(seed ^ scramble(seed / 2 ** 32));
  return () => scramble((counter = (counter + 0x9e3779b9) | 0)) / 2 ** 32;
}

function openerOf(label) {
  if (label === undefined || label === null) return START;
  const alike = labels.find((name) => name.toLowerCase() === String(label).toLowerCase());
  if (alike !== undefined) return VOCAB + labels.indexOf(labels.includes(label) ? label : alike);
  throw new RangeError(`The model has no label ${JSON.stringify(label)}. It has: ${labels.join(", ") || "none"}.`);
}

function checked(name, value, least, most, whole = false) {
  if (typeof value === "number" && value >= least && value <= most && (!whole || Number.isInteger(value))) return value;
  throw new RangeError(`${name} must be a ${whole ? "whole " : ""}number from ${least} to ${most}.`);
}

function refuseOthers(options) {
  const [name] = Object.keys(options);
  if (name !== undefined) throw new TypeError(`There is no option ${JSON.stringify(name)}.`);
}
