// Reads the facts, and fills the page in.

const causeWords = {
  weights: ["Weights", "as packed, with biases"],
  table: ["Tables", "of functions and indices"],
  padding: ["Padding", "that aligns the constants"],
  code: ["Code", "with its literal data"],
  input: ["Inputs and outputs", ""],
  state: ["State", "kept between inferences"],
  activation: ["Activations", "live at the peak"],
  scratch: ["Scratch", "of kernels, at the peak"],
  fragmentation: ["Fragmentation", "gaps, alignment"],
  stack: ["Stack", "at most"],
};

function placeOf({ offset, bank, parameter }) {
  return parameter ? `*${parameter}` : grouped(offset) + (bank ? ` in ${bank}` : "");
}

/** Adds what follows from the facts. */
function complete(entry, regions) {
  const { buffers, columns, layers } = entry;
  // Banks are drawn one above the other.
  entry.banks = regions.filter((region) => region.capacity);
  entry.banks.forEach((bank, i) => (bank.base = sum(entry.banks.slice(0, i).map(({ bytes }) => bytes))));
  for (const buffer of buffers) {
    buffer.place = placeOf(buffer);
    buffer.offset += entry.banks.find(({ name }) => name === buffer.bank)?.base ?? 0;
  }
  entry.layerById = new Map(layers.map((layer) => [layer.id, layer]));
  entry.peakBytes = columns[entry.peak].used;
  entry.high = largest(buffers.map(({ offset, bytes }) => offset + bytes));
  entry.low = buffers.reduce((low, { offset }) => Math.min(low, offset), entry.high);
  const writers = new Map(buffers.map((buffer) => [buffer.id, (buffer.writers = [])]));
  for (const layer of layers) {
    Object.assign(layer, { name: layer.sources.join(" "), macs: layer.macsPerRun * layer.runs, usedBytes: -1 });
    for (const id of layer.writes) writers.get(id)?.push(layer.id);
  }
  for (const buffer of buffers) {
    if (buffer.purpose === "scratch") buffer.name = `scratch of layer ${buffer.writers.join(", ")}`;
  }
  // Small boxes are drawn last, so that none is hidden where buffers share bytes.
  const area = ({ bytes, from, to }) => bytes * (to - from);
  buffers.sort((a, b) => area(b) - area(a));
  columns.forEach(({ layer: id, used }, column) => {
    const layer = entry.layerById.get(id);
    if (layer && used > layer.usedBytes) Object.assign(layer, { usedBytes: used, column });
  });
}

function showTotals({ constants, entries, flash, ram, regions }) {
  const tile = (title, figure, detail) =>
    html(
      "div",
      {},
      html("dt", {}, title),
      html("dd", { class: "figure" }, figure),
      html("dd", { class: "quiet small" }, detail),
    );
  const parts = (named) =>
    Object.entries(named)
      .flatMap(([name, bytes]) => (bytes > 0 ? [`${grouped(bytes)}\u00a0${name}`] : []))
      .join(" +\u00a0");
  const inRegion = ({ name, bytes, capacity }) => [capacity ? `of ${grouped(capacity)} in ${name}` : name, bytes];
  const total = (causes) => inBytes(sum(Object.values(causes)));
  const macs = sum(entries.map((entry) => entry.macs));
  const layers = entries.flatMap((entry) => entry.layers);
  const kinds = new Set(layers.map((layer) => layer.kernel));
  const scope = entries.length > 1 ? `in ${entries.length} entries` : "an inference";
  setChildren(find("#totals"), [
    tile("Flash", total(flash), parts({ constants, code: flash.code })),
    tile("RAM", total(ram), parts({ ...Object.fromEntries(regions.map(inRegion)), stack: ram.stack })),
    tile("MACs", inThousands(macs), `${grouped(macs)} ${scope}`),
    tile("Layers", grouped(layers.length), `${counted(kinds.size, "kind")} of kernel`),
  ]);
}

function showCauses(section, causes) {
  const total = sum(Object.values(causes));
  const row = (kind, heading, bytes) =>
    html(
      "tr",
      { class: kind },
      html("th", { scope: "row" }, ...heading),
      numberCell(grouped(bytes)),
      numberCell(kind === "total" ? "bytes" : percent(bytes, total), "quiet"),
    );
  for (const [cause, bytes] of Object.entries(causes)) {
    const [title, hint] = causeWords[cause];
    const heading = [swatch(cause), html("span", {}, title), html("span", { class: "quiet small" }, hint)];
    section.querySelector("tbody").append(row(bytes === 0 ? "none" : "", heading, bytes));
    const part = html("div", { class: cause, title: `${title}: ${counted(bytes, "byte")}`, style: `flex: ${bytes}` });
    if (bytes > 0) section.querySelector(".shares").append(part);
  }
  section.querySelector("tbody").append(row("total", [html("span", {}, "Total")], total));
}

function showTensors({ tensors }) {
  const row = ({ role, name, type, bytes, scale, zeroPoint, ...place }) =>
    html(
      "tr",
      {},
      html("td", {}, swatch(role), role),
      nameCell([name], name),
      html("td", {}, type),
      numberCell(placeOf(place)),
      numberCell(grouped(bytes)),
      html("td", {}, scale ? `scale ${Number(scale.toPrecision(7))}, zero point ${zeroPoint}` : ""),
    );
  setChildren(find("#tensors tbody"), tensors.map(row));
}

function showSettings({ name, target, goal, threads, ramLimit, flashLimit }) {
  const settings = [`Compiled by Ingot for ${target}`, `optimised for ${goal}`];
  if (ramLimit !== null) settings.push(`within ${counted(ramLimit, "byte")} of RAM`);
  if (flashLimit !== null) settings.push(`within ${counted(flashLimit, "byte")} of flash`);
  if (threads > 0) settings.push(`on up to ${counted(threads, "thread")}`);
  document.title = `${name} for ${target}`;
  find("#name").textContent = name;
  find("#settings").textContent = settings.join(", ");
}

function showTrust({ time, target }) {
  if (time === null) return;
  find("#time").hidden = false;
  find("#estimate").hidden = !time.modelled;
  if (!time.modelled) {
    find("#trust").textContent = `Ingot has no model of this core's cycles (${target}), so it gives no time.`;
    return;
  }
  const memory = time.waitStates > 0 ? `flash with ${counted(time.waitStates, "wait state")}` : "memory that never waits";
  find("#clock").value = time.megahertz;
  const error = time.error ? `On int8 networks it was ${time.error} from the profile's.` : "Its error is unknown.";
  find("#trust").textContent =
    `This is the compiler's estimate for ${memory}, and no measurement. ` +
    `\`ingot profile\` gives a closer figure, also for other wait states. ${error} ` +
    "Loops count with all their trips, and branches with both sides.";
}

function showTime({ layers }) {
  const cycles = sum(layers.map((layer) => layer.cycles));
  const clock = find("#clock");
  clock.oninput = () => {
    const milliseconds = cycles / (1000 * clock.valueAsNumber);
    find("#milliseconds").textContent = clock.valueAsNumber > 0 ? Number(milliseconds.toPrecision(3)) : "?";
  };
  find("#cycles").textContent = grouped(cycles);
  clock.oninput();
}

function showEntries({ entries, time }) {
  const table = new LayerTable(Boolean(time?.modelled), (layer) => {
    picture.choose(layer.column);
    find("#viewport").focus();
  });
  const picture = new Picture((id) => table.mark(id));
  const show = (entry) => {
    showTensors(entry);
    showQuantization(entry);
    showTime(entry);
    table.show(entry);
    picture.show(entry);
  };
  const choice = find("#entry");
  setChildren(choice, entries.map(({ name }) => html("option", {}, name)));
  choice.onchange = () => show(entries[choice.selectedIndex]);
  find("#entries").hidden = entries.length === 1;
  show(entries[0]);
}

const revive = (_, value) => (typeof value === "string" ? visible(value) : value);
const facts = JSON.parse(find("#facts").textContent, revive);
facts.entries.forEach((entry) => complete(entry, facts.regions));
showSettings(facts);
showTotals(facts);
showCauses(find("#flash"), facts.flash);
showCauses(find("#ram"), facts.ram);
showTrust(facts);
showEntries(facts);
