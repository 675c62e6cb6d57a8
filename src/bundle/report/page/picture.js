// Pointing, keys and zoom in the drawing, and the account of the chosen step below it.

class Picture {
  static widestColumn = 120;
  static mostListed = 8;

  /** `onChoose` hears of the chosen step's layer. */
  constructor(onChoose) {
    this.onChoose = onChoose;
    this.viewport = find("#viewport");
    this.plot = find("#plot");
    this.tip = find("#tip");
    this.cursor = svg("rect", { class: "cursor" });
    this.outline = svg("rect", { class: "outline" });

    this.plot.onpointermove = (event) => this.point(this.bufferAt(event), event.clientX, event.clientY);
    this.plot.onpointerleave = this.viewport.onblur = () => this.point(undefined);
    this.plot.onclick = (event) => {
      const column = this.drawing.columnAt(event.clientX - this.plot.getBoundingClientRect().left);
      this.choose(column, this.bufferAt(event));
    };
    this.viewport.onkeydown = (event) => this.press(event);
    find("#to-peak").onclick = () => this.choose(this.entry.peak);
    find("#zoom-in").onclick = () => this.zoomBy(2);
    find("#zoom-out").onclick = () => this.zoomBy(1 / 2);
    addEventListener("resize", () => this.draw());
  }

  show(entry) {
    this.entry = entry;
    this.zoom = 1;
    this.column = entry.peak;
    const empty = entry.buffers.length === 0;
    for (const part of find("#memory").querySelectorAll(".controls, #picture, .small, #step")) part.hidden = empty;
    const region = entry.region === "mutable" ? "mutable region" : entry.region;
    find("#region").textContent = `The ${region || "banks"} over time`;
    find("#summary").textContent = empty ? "It is empty: this entry needs no working memory." : this.summary();
    const purposes = [...new Set(entry.buffers.map((buffer) => buffer.purpose))];
    setChildren(find("#legend"), purposes.map((purpose) => html("span", {}, swatch(purpose), purpose)));
    this.draw();
    this.choose(entry.peak);
  }

  summary() {
    const { buffers, high, low, peakBytes, region } = this.entry;
    const shared = region === "mutable" ? " Inputs may be overwritten, so all working memory lies among them." : "";
    const fullness = `The peak uses ${peakBytes === high - low ? "all" : percent(peakBytes, high - low)} of them.`;
    return `${counted(buffers.length, "buffer")} in ${counted(high - low, "byte")}. ${fullness}${shared}`;
  }

  draw() {
    if (this.entry.buffers.length === 0) return;
    fill(find("#axis"), { width: Drawing.axisWidth, height: Drawing.height }, []);
    this.drawing = new Drawing(this.entry, this.viewport.clientWidth * this.zoom);
    fill(this.plot, { width: this.drawing.width, height: Drawing.height }, []);
    setChildren(find("#axis"), this.drawing.axis());
    setChildren(this.plot, [...this.drawing.plot(), this.cursor, this.outline]);
    fill(this.cursor, this.drawing.bandOf(this.column), []);
    this.point(undefined);
    find("#zoom-out").disabled = this.zoom === 1;
    find("#zoom-in").disabled = this.drawing.columnWidth >= Picture.widestColumn;
  }

  zoomBy(factor) {
    if (find(factor > 1 ? "#zoom-in" : "#zoom-out").disabled) return;
    this.zoom *= factor;
    this.draw();
    this.centre();
  }

  centre() {
    this.viewport.scrollLeft = this.drawing.x(this.column + 0.5) - this.viewport.clientWidth / 2;
  }

  bufferAt(event) {
    return this.entry.buffers[event.target.dataset.index];
  }

  liveBuffers() {
    return this.entry.buffers.filter(({ from, to }) => from <= this.column && this.column < to);
  }

  choose(column, buffer) {
    this.column = clamp(column, 0, this.entry.columns.length - 1);
    this.buffer = buffer;
    this.onChoose(this.entry.columns[this.column].layer);
    if (this.entry.buffers.length === 0) return;
    fill(this.cursor, this.drawing.bandOf(this.column), []);
    const x = this.drawing.x(this.column + 0.5) - this.viewport.scrollLeft;
    if (x < 0 || x > this.viewport.clientWidth) this.centre();
    this.describeStep();
  }

  press(event) {
    const step = (column) => {
      this.choose(column);
      this.point(undefined);
    };
    const action = {
      ArrowLeft: () => step(this.column - 1),
      ArrowRight: () => step(this.column + 1),
      Home: () => step(0),
      End: () => step(Infinity),
      ArrowUp: () => this.chooseNextBuffer(1),
      ArrowDown: () => this.chooseNextBuffer(-1),
      "+": () => this.zoomBy(2),
      "=": () => this.zoomBy(2),
      "-": () => this.zoomBy(1 / 2),
      Escape: () => this.point(undefined),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  chooseNextBuffer(direction) {
    const live = this.liveBuffers().sort((a, b) => direction * (a.offset - b.offset));
    if (live.length === 0) return;
    this.choose(this.column, live[(live.indexOf(this.buffer) + 1) % live.length]);
    const { left, top } = this.plot.getBoundingClientRect();
    this.point(this.buffer, left + this.drawing.x(this.column + 1), top + this.drawing.boxOf(this.buffer).y);
  }

  stepName(column) {
    const { layer } = this.entry.columns[column];
    return layer !== null ? `layer ${layer}` : column === 0 ? "the start" : "the end";
  }

  /** Names a buffer beside a point of the window, or names none. */
  point(buffer, x, y) {
    this.tip.hidden = !buffer;
    fill(this.outline, buffer ? this.drawing.boxOf(buffer) : { width: 0 }, []);
    if (!buffer) return;
    const [first, last] = [this.stepName(buffer.from), this.stepName(buffer.to - 1)];
    const writers = ending(buffer.writers.join(", "), 60);
    this.tip.replaceChildren(
      html("div", { class: "name" }, ending(buffer.name, 300) || "(unnamed)"),
      html("div", {}, swatch(buffer.purpose), `${counted(buffer.bytes, "byte")} at ${buffer.place}`),
      html("div", { class: "quiet" }, `${buffer.purpose}, live ${first === last ? "in" : `from ${first} to`} ${last}`),
      html("div", { class: "quiet" }, writers && `written by layer${buffer.writers.length > 1 ? "s" : ""} ${writers}`),
    );
    this.tip.style.left = "0";
    const { clientWidth, clientHeight } = document.documentElement;
    const { width, height } = this.tip.getBoundingClientRect();
    this.tip.style.left = `${clamp(x + 14, 8, clientWidth - width - 8)}px`;
    this.tip.style.top = `${Math.max(y + 14 + height < clientHeight ? y + 14 : y - 14 - height, 0)}px`;
  }

  describeStep() {
    const { used, layer: id } = this.entry.columns[this.column];
    const layer = this.entry.layerById.get(id);
    const live = this.liveBuffers().sort((a, b) => b.bytes - a.bytes);
    const listed = live.filter((buffer, i) => i < Picture.mostListed || buffer === this.buffer);
    const row = (buffer) =>
      html(
        "tr",
        { class: buffer === this.buffer ? "chosen" : "" },
        html("td", {}, swatch(buffer.purpose), html("span", { class: "purpose" }, buffer.purpose)),
        nameCell([buffer.name]),
        numberCell(`at ${buffer.place}`, "quiet offset"),
        numberCell(counted(buffer.bytes, "byte")),
      );
    const title = `${counted(used, "byte")} in use at ${this.stepName(this.column)}`;
    const remarks = [];
    if (live.length > listed.length) remarks.push(`And ${counted(live.length - listed.length, "more buffer")}.`);
    if (sum(live.map((buffer) => buffer.bytes)) > used) {
      remarks.push("Some share bytes: a result is written over the rows of its input that have been read.");
    }
    find("#step").replaceChildren(
      html(
        "p",
        {},
        html("strong", {}, title + (used === this.entry.peakBytes ? ", the peak" : "")),
        html("span", { class: "quiet" }, layer ? ` \u00b7 ${layer.kernel} \u00b7 ` : ""),
        html("span", { class: "name quiet" }, layer ? shortName(layer.sources, 64) : ""),
      ),
      html("table", {}, html("tbody", {}, ...listed.map(row))),
      html("p", { class: "quiet small" }, remarks.join(" ")),
    );
  }
}
