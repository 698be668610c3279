// The network. Ids 0 to 3 are padding, start, end and unknown; the characters follow, then each label's start token.

const [START, END, FIRST_CHAR] = [1, 2, 4];
const VOCAB = FIRST_CHAR + MODEL.chars.length;
const IDS = new Map(MODEL.chars.map((char, index) => [char, FIRST_CHAR + index]));
const W = unpackWeights(WEIGHTS, MODEL.shapes);
const HIDDEN = W["model.start"][0].length;

/** matrix * vector + bias */
function affine(matrix, vector, bias) {
  const result = Float64Array.from(bias);
  const size = vector.length;
  for (let index = 0; index < matrix.length; index++) {
    const row = matrix[index];
    let even = 0;
    let odd = size & 1 ? row[size - 1] * vector[size - 1] : 0;
    for (let column = 1; column < size; column += 2) {
      even += row[column - 1] * vector[column - 1];
      odd += row[column] * vector[column];
    }
    result[index] += even + odd;
  }
  return result;
}

const sigmoid = (x) => 1 / (1 + Math.exp(-x));
const plus = (one, other) => one.map((value, index) => value + other[index]);

/** The state at the start of a text. `opener` is START or a label's start token. */
function begin(opener) {
  const zeros = new Float64Array(HIDDEN);
  const bias = { gates: plus(W["model.lstm.bias_ih"][0], W["model.lstm.bias_hh"][0]), features: zeros };
  if (MODEL.labels.length) {
    const vector = W["model.labels.vectors.weight"][opener === START ? 0 : opener - VOCAB + 1];
    bias.gates = affine(W["model.labels.to_gates.weight"], vector, bias.gates);
    bias.features = affine(W["model.labels.to_features.weight"], vector, zeros);
  }
  return { h: zeros, c: zeros, bias, logits: logitsOf(plus(W["model.start"][0], bias.features), opener) };
}

/** The state after one more character. */
function step(state, token) {
  const input = W["model.embedding.weight"]?.[token] ?? new Float64Array(VOCAB).fill(1, token, token + 1);
  const gates = affine(W["model.lstm.weight_hh"], state.h, affine(W["model.lstm.weight_ih"], input, state.bias.gates));
  const [i, f, g, o] = [0, 1, 2, 3].map((part) => gates.subarray(part * HIDDEN));
  const c = state.c.map((old, unit) => sigmoid(f[unit]) * old + sigmoid(i[unit]) * Math.tanh(g[unit]));
  const h = c.map((cell, unit) => sigmoid(o[unit]) * Math.tanh(cell));
  return { h, c, bias: state.bias, logits: logitsOf(plus(h, state.bias.features), token) };
}

function logitsOf(features, token) {
  for (let layer = 0; W[`model.dense.${layer}.weight`]; layer++) {
    const sums = affine(W[`model.dense.${layer}.weight`], features, W[`model.dense.${layer}.bias`][0]);
    features = sums.map((sum) => Math.max(sum, 0));
  }
  const logits = affine(W["lm_head.weight"], features, W["lm_head.bias"][0]);
  if (!MODEL.casing) return logits;
  // The network writes a letter in its usual case as a small one. After some tokens, capitals are the usual ones.
  const { log_odds, capitals, swaps, twins } = MODEL.casing;
  const shifted = logits.map((logit, id) => logit + log_odds[token] * capitals[id]);
  return swaps[token] ? shifted.map((_, id) => shifted[twins[id]]) : shifted;
}

function logSoftmax(logits, temperature = 1) {
  const top = logits.reduce((one, other) => Math.max(one, other));
  const scaled = logits.map((logit) => (logit - top) / temperature);
  const total = Math.log(scaled.reduce((sum, logit) => sum + Math.exp(logit), 0));
  return scaled.map((logit) => logit - total);
}
