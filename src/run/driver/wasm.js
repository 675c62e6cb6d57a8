// driver.c for WebAssembly under Node.js. The offsets are those of job.h.
"use strict";
const fs = require("fs");

const imageFile = `${__dirname}/image.bin`;
const paint = 0xc5;
const page = 65536;

// What the module imports of the C maths library, JavaScript's has under much the same names.
const fmod = (a, b) => a % b;
const env = new Proxy({ fmod, fmodf: fmod }, { get: (own, name) => own[name] ?? Math[name] ?? Math[name.slice(0, -1)] });
const bundle = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(`${__dirname}/program`)), { env }).exports;

const contents = fs.readFileSync(imageFile);
const start = bundle.memory.grow(Math.ceil(contents.length / page)) * page;
const image = new Uint8Array(bundle.memory.buffer, start, contents.length);
image.set(contents);
const job = new Uint32Array(bundle.memory.buffer, start, 24);
const regions = Array.from(job.subarray(8, 8 + job[2]), (offset) => start + offset);

// The linker put the stack in the first page.
const stack = new Uint8Array(bundle.memory.buffer, 0, page).fill(paint);
job[3] = (job[1] && bundle.model_reset(...regions)) || bundle.model(...regions);
const deepest = stack.findIndex((byte) => byte !== paint);
job[4] = deepest < 0 ? 0 : page - deepest;
fs.writeFileSync(imageFile, image);
