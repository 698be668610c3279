// What a caller types, in the letter case that the model knows.

/** 1 for a capital, -1 for a small letter, and 0 for any other character. */
const caseOf = (char) => (char !== char.toLowerCase()) - (char !== char.toUpperCase());
const otherCase = (char) => (caseOf(char) > 0 ? char.toLowerCase() : char.toUpperCase());

/** The characters of `text`. A letter that the model knows only in the other case is given in that one. */
function inKnownCase(name, text, opener) {
  if (typeof text !== "string" || text.length > LONGEST) {
    throw new TypeError(`${name} must be a string of at most ${LONGEST} characters.`);
  }
  const isKnown = (char) => IDS.has(char) && caseOf(char) !== MODEL.unusedCase[opener];
  return [...text.normalize("NFC")].map((char) => [char, otherCase(char)].find(isKnown) ?? char);
}

/** The same for a wish, which must be made of the model's characters. */
function spelled(name, text, opener) {
  const chars = inKnownCase(name, text, opener);
  const lacking = chars.find((char) => !IDS.has(char));
  if (lacking) throw new RangeError(`The model lacks the character ${JSON.stringify(lacking)}. Leave it out.`);
  return chars;
}

/** `chars`, put right if the model's texts hardly ever start in their case. `first` is the state after `opener`. */
function inOpeningCase(chars, opener, first) {
  const [head = "", ...tail] = chars;
  if (!caseOf(head) || !IDS.has(otherCase(head))) return chars;
  const probs = logSoftmax(first.logits).map(Math.exp);
  const share = (kind) => MODEL.chars.reduce((sum, char) => sum + (caseOf(char) === kind) * probs[IDS.get(char)], 0);
  if (share(caseOf(head)) >= MODEL.rareCase * (share(1) + share(-1))) return chars;
  if (!MODEL.casing || chars.some((char) => caseOf(char) > 0)) return [otherCase(head), ...tail];
  let token = opener;
  return chars.map((char) => {
    token = MODEL.casing.swaps[token] ? MODEL.casing.twins[IDS.get(char)] : IDS.get(char);
    return MODEL.chars[token - FIRST_CHAR];
  });
}
