// The working region as SVG: steps to the right and offsets upwards, under a strip with the bytes in use.

/** The largest rectangles within `box` that `cover` leaves free. They may overlap each other. */
function partsBeside(box, cover) {
  const [right, bottom] = [box.x + box.width, box.y + box.height];
  const [coverRight, coverBottom] = [cover.x + cover.width, cover.y + cover.height];
  if (cover.x >= right || coverRight <= box.x || cover.y >= bottom || coverBottom <= box.y) return [box];
  return [
    { ...box, width: cover.x - box.x },
    { ...box, x: coverRight, width: right - coverRight },
    { ...box, height: cover.y - box.y },
    { ...box, y: coverBottom, height: bottom - coverBottom },
  ];
}

class Drawing {
  static axisWidth = 62;
  static strip = { top: 20, bottom: 64 };
  static plot = { top: 96, bottom: 416 };
  static height = 452;
  static mostParts = 8;

  static lettersIn({ width }) {
    return Math.floor((width - 6) / 6.6);
  }

  constructor(entry, width) {
    this.entry = entry;
    this.width = width;
    this.columnWidth = (width - 2) / entry.columns.length;
  }

  x(column) {
    return 1 + column * this.columnWidth;
  }

  columnAt(x) {
    return clamp(Math.floor((x - 1) / this.columnWidth), 0, this.entry.columns.length - 1);
  }

  y(offset) {
    const { top, bottom } = Drawing.plot;
    return bottom - ((offset - this.entry.low) / (this.entry.high - this.entry.low)) * (bottom - top);
  }

  /** Never too small to see. */
  boxOf(buffer) {
    const y = this.y(buffer.offset + buffer.bytes);
    const width = Math.max((buffer.to - buffer.from) * this.columnWidth, 1);
    return { x: this.x(buffer.from), y, width, height: Math.max(this.y(buffer.offset) - y, 2) };
  }

  bandOf(column) {
    const { strip, plot } = Drawing;
    return { x: this.x(column), y: strip.top, width: Math.max(this.columnWidth, 2), height: plot.bottom - strip.top };
  }

  offsetTicks() {
    const { low, high } = this.entry;
    const step = 2 ** Math.max(Math.ceil(Math.log2((high - low) / 8)), 0);
    const ticks = [];
    for (let tick = Math.ceil(low / step) * step; tick <= high; tick += step) ticks.push(tick);
    return ticks;
  }

  axis() {
    const label = (y, text) => svg("text", { x: Drawing.axisWidth - 6, y: y + 4, "text-anchor": "end" }, text);
    return [
      label((Drawing.strip.top + Drawing.strip.bottom) / 2, "in use"),
      label(Drawing.plot.top - 16, "offset"),
      ...this.offsetTicks().map((tick) => label(this.y(tick), inBytes(tick))),
      label(Drawing.plot.bottom + 22, "layer"),
    ];
  }

  plot() {
    const lines = this.offsetTicks().map((tick) => `M0 ${Math.round(this.y(tick)) + 0.5}H${this.width}`);
    return [
      svg("path", { class: "grid", d: lines.join("") }),
      this.usage(),
      ...this.entry.loops.flatMap((loop) => this.loop(loop)),
      ...this.entry.buffers.map((buffer, index) => this.box(buffer, index)),
      ...this.entry.banks.flatMap((bank) => this.floor(bank)),
      ...this.columnLabels(),
      ...this.peak(),
      ...this.labels(),
    ];
  }

  floor({ name, bytes, base }) {
    if (bytes === 0) return [];
    const y = this.y(Math.max(base, this.entry.low));
    return [
      svg("path", { class: "loop", d: `M0 ${y}H${this.width}` }),
      svg("text", { class: "peak-label bank", x: this.width - 4, y: y - 4, "text-anchor": "end" }, name),
    ];
  }

  usage() {
    const { top, bottom } = Drawing.strip;
    const steps = this.entry.columns.map(
      ({ used }, column) => `V${bottom - (used / this.entry.peakBytes) * (bottom - top)}H${this.x(column + 1)}`,
    );
    return svg("path", { class: "used", d: `M${this.x(0)} ${bottom}${steps.join("")}V${bottom}Z` });
  }

  loop({ from, to, trips, byRows }) {
    const [left, right, y] = [this.x(from) + 2, this.x(to) - 2, Drawing.plot.top - 10];
    if (right - left < 4) return [];
    const bracket = svg("path", { class: "loop", d: `M${left} ${y + 5}V${y}H${right}V${y + 5}` });
    const times = `\u00d7${grouped(trips)}`;
    const text = [`${byRows ? "row by row" : "loop"} ${times}`, times].find((t) => 6.5 * t.length < right - left);
    return [bracket, svg("text", { x: (left + right) / 2, y: y - 4, "text-anchor": "middle" }, text ?? "")];
  }

  box(buffer, index) {
    const box = this.boxOf(buffer);
    const edged = box.width > 4 && box.height > 4 ? "edged" : "";
    return svg("rect", { ...box, class: `buffer ${buffer.purpose} ${edged}`, "data-index": index });
  }

  /** A box's label goes into a part of it that no later box covers, so no two labels meet. */
  labels() {
    const covers = this.entry.columns.map(() => []);
    return this.entry.buffers.toReversed().flatMap((buffer) => {
      const box = this.boxOf(buffer);
      const lists = covers.slice(buffer.from, buffer.to);
      const fits = (part) => Drawing.lettersIn(part) >= inBytes(buffer.bytes).length && part.height >= 14;
      let parts = [box].filter(fits);
      for (const cover of parts.length > 0 ? new Set(lists.flat()) : []) {
        parts = parts.flatMap((part) => partsBeside(part, cover)).filter(fits);
        parts = parts.sort((a, b) => b.width * b.height - a.width * a.height).slice(0, Drawing.mostParts);
      }
      for (const list of lists) list.push(box);
      return parts.length > 0 ? this.label(buffer, parts[0]) : [];
    });
  }

  label(buffer, { x, y, width, height }) {
    const letters = Drawing.lettersIn({ width });
    const size = inBytes(buffer.bytes);
    const name = ending(buffer.name.split(";")[0], letters);
    const both = `${name} \u00b7 ${size}`;
    const lines = letters >= 12 && height >= 30 ? [name, size] : [both.length <= letters ? both : size];
    const top = y + height / 2 + 4 - 7 * (lines.length - 1);
    return lines.map((line, i) =>
      svg("text", { class: "label", x: x + width / 2, y: top + 14 * i, "text-anchor": "middle" }, line),
    );
  }

  columnLabels() {
    const { columns } = this.entry;
    const least = (columns.length > 100 ? 48 : 24) / this.columnWidth;
    const power = 10 ** Math.max(Math.floor(Math.log10(least)), 0);
    const every = [1, 2, 5, 10].find((factor) => factor * power >= least) * power;
    return columns.flatMap(({ layer }, column) => {
      const x = this.x(column + 0.5);
      const text = layer === null ? (column === 0 ? "start" : "end") : String(layer);
      const fits = layer === null ? this.columnWidth > 32 : (column - 1) % every === 0 && x < this.width - 12;
      const place = { x: Math.max(x, 4), y: Drawing.plot.bottom + 26, "text-anchor": "middle" };
      return fits ? [svg("text", place, text)] : [];
    });
  }

  peak() {
    const band = this.bandOf(this.entry.peak);
    const text = `peak ${counted(this.entry.peakBytes, "byte")}`;
    const x = clamp(band.x + band.width / 2, 3.7 * text.length, this.width - 3.7 * text.length);
    return [
      svg("rect", { ...band, class: "peak" }),
      svg("text", { class: "peak-label", x, y: band.y - 7, "text-anchor": "middle" }, text),
    ];
  }
}
