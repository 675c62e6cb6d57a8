
const arrayTypes = {
  bool: Uint8Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
};

async function fetchBeside(file) {
  const response = await fetch(new URL(file, import.meta.url));
  if (!response.ok) throw new Error(`cannot fetch ${file}: status ${response.status}`);
  return response.arrayBuffer();
}

/**
 * Makes one instance, with memory and state of its own. The two files are fetched from beside this one, unless their
 * bytes are given.
 *
 * It has `inputs` and `outputs`, which are typed arrays by name, and `run()` and `reset()`, which throw if they fail.
 * `entries` has the same for each entry, by name.
 */
export async function load({ wasm, weights } = {}) {
  const { name, memory, weights_embedded: isEmbedded } = manifest;
  [wasm, weights] = await Promise.all([
    wasm ?? fetchBeside(`${name}.wasm`),
    weights ?? (isEmbedded ? null : fetchBeside(`${name}.weights.bin`)),
  ]);
  const { exports } = (await WebAssembly.instantiate(wasm)).instance;

  let end = exports.__heap_base.value;
  const allocate = (bytes) => {
    const start = Math.ceil(end / memory.alignment) * memory.alignment;
    end = start + bytes;
    return start;
  };
  const constants = isEmbedded ? exports[`${name}_weights`].value : allocate(memory.constants);
  const regions = [constants, allocate(memory.mutable), allocate(memory.activations)];
  exports.memory.grow(Math.max(Math.ceil((end - exports.memory.buffer.byteLength) / 65536), 0));
  const { buffer } = exports.memory;

  if (!isEmbedded) {
    const bytes = ArrayBuffer.isView(weights)
      ? new Uint8Array(weights.buffer, weights.byteOffset, weights.byteLength)
      : new Uint8Array(weights);
    new Uint8Array(buffer, constants, memory.constants).set(bytes.subarray(0, memory.constants));
    if (bytes.length !== memory.constants || exports[`${name}_check_weights`](constants) !== 0) {
      throw new Error(`the weights are stale or damaged: they are not those of ${name}.wasm`);
    }
  }

  const arrayOf = ({ dtype, offset, bytes }) =>
    new arrayTypes[dtype](buffer, regions[1] + offset, bytes / arrayTypes[dtype].BYTES_PER_ELEMENT);
  const arraysOf = (tensors) => Object.fromEntries(tensors.map((tensor) => [tensor.name, arrayOf(tensor)]));
  const call = (symbol) => {
    const status = exports[symbol](...regions);
    if (status !== 0) throw new Error(`${symbol} stopped with status ${status}`);
  };
  const entries = (manifest.entries ?? [manifest]).map(({ entry, inputs, outputs, states }) => {
    const reset = () => void (states.length > 0 && call(`${entry}_reset`));
    reset();
    return [entry, { inputs: arraysOf(inputs), outputs: arraysOf(outputs), run: () => call(entry), reset }];
  });
  return { ...entries[0][1], entries: Object.fromEntries(entries) };
}
