// driver.c for WebAssembly under Node.js. The offsets are those of job.h.
"use strict";
const fs = require("fs");

const imageFile = `${__dirname}/image.bin`;
const paint = 0xc5;
const page = 65536;

// As in row_ports.h.
function moveRows(position, first, count, rows) {
  const table = start + job[5];
  const port = new Uint32Array(bundle.memory.buffer, table + 16 * position, 4);
  const [offset, rowBytes, total, next] = port;
  const inTurn = first === next && count > 0 && first + count <= total;
  port[3] = inTurn ? first + count : -1;
  if (!inTurn) return -1;
  const own = table + offset + first * rowBytes;
  const [to, from] = position % 2 ? [own, rows] : [rows, own];
  new Uint8Array(bundle.memory.buffer).copyWithin(to, from, from + count * rowBytes);
  return 0;
}
const hooks = {
  model_read_rows: (input, ...rest) => moveRows(2 * input, ...rest),
  model_write_rows: (output, ...rest) => moveRows(2 * output + 1, ...rest),
  model_yield: () => 0,
  model_start_copy: (to, from, bytes) => {
    new Uint8Array(bundle.memory.buffer).copyWithin(to, from, from + bytes);
    return 0;
  },
  model_finish_copy: () => 0,
};

// What the module imports of the C maths library, JavaScript's has under much the same names.
const fmod = (a, b) => a % b;
const env = new Proxy({ fmod, fmodf: fmod, ...hooks }, {
  get: (own, name) => own[name] ?? Math[name] ?? Math[name.slice(0, -1)],
});
const bundle = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(`${__dirname}/program`)), { env }).exports;

const contents = fs.readFileSync(imageFile);
const start = bundle.memory.grow(Math.ceil(contents.length / page)) * page;
const image = new Uint8Array(bundle.memory.buffer, start, contents.length);
image.set(contents);
const job = new Uint32Array(bundle.memory.buffer, start, 40);
const regions = Array.from(job.subarray(8, 8 + job[2]), (offset) => start + offset);

// The linker put the stack in the first page.
const stack = new Uint8Array(bundle.memory.buffer, 0, page).fill(paint);
job[3] = (job[1] && bundle.model_reset(...regions)) || bundle.model(...regions);
const deepest = stack.findIndex((byte) => byte !== paint);
job[4] = deepest < 0 ? 0 : page - deepest;
fs.writeFileSync(imageFile, image);
