// Copies of the corpus, known by a few bits of each example's hash.

const FINGERPRINTS = new Bits(MODEL.corpus.gaps).rice(MODEL.corpus.count);
for (let index = 1; index < FINGERPRINTS.length; index++) FINGERPRINTS[index] += FINGERPRINTS[index - 1];

const hasFingerprint = (text) => FINGERPRINTS.includes(Number(xxh3(text) >> 32n) % MODEL.corpus.range);

function isExample(text) {
  const folded = [...text].map((char) => MODEL.corpus.folds[char] ?? char).join("");
  if (MODEL.corpus.folded) return hasFingerprint(folded);
  // An older model's examples were hashed in their own letter case.
  const [lower, upper] = [text.toLowerCase(), (part) => part.toUpperCase()];
  const forms = new Set([text, lower, upper(text), lower.replace(/^./u, upper), lower.replace(/(?<!\p{L})./gu, upper)]);
  return [...forms].some((form) => [...form].every((char) => IDS.has(char)) && hasFingerprint(form));
}

/** Whether `text` is an example, or a passage with a long line of one. */
function isCopy(text) {
  const lines = text.includes("\n") ? text.split("\n").map((line) => line.trim()) : [];
  return [text, ...lines.filter((line) => line.split(/\s+/).length >= MODEL.corpus.longLine)].some(isExample);
}
