// Numbers are stored in Rice's code, and its bits as base 85.

const DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;,=>?@^_`{|}~";

class Bits {
  constructor(text) {
    const values = new Uint8Array(128);
    for (let digit = 0; digit < 85; digit++) values[DIGITS.charCodeAt(digit)] = digit;
    this.words = new Int32Array(text.length / 5);
    for (let word = 0, at = 0; word < this.words.length; word++) {
      let value = 0;
      for (let left = 5; left; left--) value = (Math.imul(value, 85) + values[text.charCodeAt(at++)]) | 0;
      this.words[word] = value;
    }
    this.place = 0;
  }

  bit() {
    return (this.words[this.place >>> 5] >>> (31 - (this.place++ & 31))) & 1;
  }

  /** The number that `value` and the next `width` bits make. */
  fixed(width, value = 0) {
    while (width--) value = 2 * value + this.bit();
    return value;
  }

  /** `count` natural numbers. Each is its high part in unary, and then `width` low bits. */
  rice(count) {
    const width = this.fixed(5);
    const numbers = new Float64Array(count);
    for (let index = 0; index < count; index++) {
      let high = 0;
      while (!this.bit()) high++;
      numbers[index] = this.fixed(width, high);
    }
    return numbers;
  }
}

/** Each parameter as a list of rows. A row's weights are multiples of its step, coded 0, -1, 1, -2, ... */
function unpackWeights(text, shapes) {
  const bits = new Bits(text);
  const row = (length) => {
    const step = 2 ** (-bits.fixed(8) / 8);
    const weights = bits.rice(length);
    for (let index = 0; index < length; index++) {
      const code = weights[index];
      weights[index] = ((code & 1 ? -1 - code : code) / 2) * step;
    }
    return weights;
  };
  const matrix = ([rows, length]) => Array.from({ length: rows }, () => row(length));
  return Object.fromEntries(Object.entries(shapes).map(([name, shape]) => [name, matrix(shape)]));
}
