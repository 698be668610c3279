// The 64-bit XXH3 hash, without a seed, as the corpus's fingerprints were made with it.

const SECRET = new DataView(
  Uint8Array.from(
    (
      "b8fe6c3923a44bbe7c01812cf721ad1cded46de9839097db7240a4a4b7b3671fcb79e64eccc0e578825ad07dccff7221" +
      "b8084674f743248ee03590e6813a264c3c2852bb91c300cb88d0658b1b532ea371644897a20df94e3819ef46a9deacd8" +
      "a8fa763fe39c343ff9dcbbc7c70b4f1d8a51e04bcdb45931c89f7ec9d9787364eac5ac8334d3ebc3c581a0fffa1363eb" +
      "170ddd51b7f0da49d316552629d4689e2b16be587d47a1fc8ff8b8d17ad031ce45cb3a8f95160428afd7fbcabb4b407e"
    ).match(/../g),
    (pair) => parseInt(pair, 16),
  ).buffer,
);
const P32 = [0x9e3779b1n, 0x85ebca77n, 0xc2b2ae3dn];
const P64 = [0x9e3779b185ebca87n, 0xc2b2ae3d27d4eb4fn, 0x165667b19e3779f9n, 0x85ebca77c2b2ae63n, 0x27d4eb2f165667c5n];

const wrap = (x) => BigInt.asUintN(64, x);
const read32 = (view, at) => BigInt(view.getUint32(at, true));
const read64 = (view, at) => view.getBigUint64(at, true);
const secret = (at) => read64(SECRET, at);
const xorShift = (x, by) => x ^ (x >> by);
const rotate = (x, by) => wrap(x << by) | (x >> (64n - by));
const fold = (one, other) => wrap(xorShift(one * other, 64n));
const avalanche = (x) => xorShift(wrap(xorShift(wrap(x), 37n) * 0x165667919e3779f9n), 32n);

/** `text` is not empty. */
function xxh3(text) {
  const bytes = new TextEncoder().encode(text);
  const [view, size, length] = [new DataView(bytes.buffer, bytes.byteOffset), bytes.length, BigInt(bytes.length)];
  if (size <= 3) {
    const joined = BigInt(bytes[size - 1] + 2 ** 8 * size + 2 ** 16 * bytes[0] + 2 ** 24 * bytes[size >> 1]);
    const mixed = wrap(xorShift(joined ^ read32(SECRET, 0) ^ read32(SECRET, 4), 33n) * P64[1]);
    return xorShift(wrap(xorShift(mixed, 29n) * P64[2]), 32n);
  }
  if (size <= 8) {
    const keyed = (read32(view, size - 4) + (read32(view, 0) << 32n)) ^ secret(8) ^ secret(16);
    const mixed = wrap((keyed ^ rotate(keyed, 49n) ^ rotate(keyed, 24n)) * 0x9fb21c651e98df25n);
    return xorShift(wrap((mixed ^ ((mixed >> 35n) + length)) * 0x9fb21c651e98df25n), 28n);
  }
  if (size <= 16) {
    const [low, high] = [read64(view, 0) ^ secret(24) ^ secret(32), read64(view, size - 8) ^ secret(40) ^ secret(48)];
    const reversed = view.getBigUint64(0) ^ SECRET.getBigUint64(24) ^ SECRET.getBigUint64(32);
    return avalanche(length + reversed + high + fold(low, high));
  }
  const mix = (at, key) => fold(read64(view, at) ^ secret(key), read64(view, at + 8) ^ secret(key + 8));
  let sum = length * P64[0];
  if (size <= 128) {
    for (let at = 0; 2 * at < size; at += 16) sum += mix(at, 2 * at) + mix(size - at - 16, 2 * at + 16);
    return avalanche(sum);
  }
  if (size <= 240) {
    for (let at = 0; at < 128; at += 16) sum += mix(at, at);
    sum = avalanche(sum);
    for (let at = 128; at + 16 <= size; at += 16) sum += mix(at, at - 125);
    return avalanche(sum + mix(size - 16, 119));
  }
  let lanes = [P32[2], P64[0], P64[1], P64[2], P64[3], P32[1], P64[4], P32[0]];
  const absorb = (at, key) =>
    lanes.map((value, lane) => {
      const keyed = read64(view, at + 8 * lane) ^ secret(key + 8 * lane);
      return wrap(value + read64(view, at + 8 * (lane ^ 1)) + (keyed & 0xffffffffn) * (keyed >> 32n));
    });
  for (let stripe = 0; 64 * (stripe + 1) < size; stripe++) {
    lanes = absorb(64 * stripe, 8 * (stripe % 16));
    if (stripe % 16 === 15) lanes = lanes.map((x, lane) => wrap((xorShift(x, 47n) ^ secret(128 + 8 * lane)) * P32[0]));
  }
  lanes = absorb(size - 64, 121).map((value, lane) => value ^ secret(11 + 8 * lane));
  for (let lane = 0; lane < 8; lane += 2) sum += fold(lanes[lane], lanes[lane + 1]);
  return avalanche(sum);
}
