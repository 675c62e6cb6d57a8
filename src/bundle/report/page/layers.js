// The table of layers. Sorting and filtering see all of them, but a long table is shown in part until asked for.

class LayerTable {
  static firstRows = 200;
  static columns = [
    { key: "id", title: "#", hint: "As `ingot profile` numbers it" },
    { key: "name", title: "Name", hint: "The model's nodes that it computes", text: true },
    { key: "kernel", title: "Kernel", hint: "The code that was chosen", text: true },
    { key: "result", title: "Result", hint: "Its type and shape", text: true },
    { key: "macs", title: "MACs", hint: "Multiply-accumulates, over all trips of the loops around it" },
    { key: "cycles", title: "Modelled cycles", hint: "The compiler's estimate, over all trips" },
    { key: "constantBytes", title: "Weight bytes", hint: "The constants that it reads, which others may share" },
    { key: "resultBytes", title: "Result bytes", hint: "The whole result, even if only some rows exist at a time" },
    { key: "usedBytes", title: "Bytes in use", hint: "Of the region above, while it runs" },
  ];

  /** `onChoose` hears of a layer whose number is pressed. */
  constructor(hasCycles, onChoose) {
    this.hasCycles = hasCycles;
    this.columns = LayerTable.columns.filter(({ key }) => hasCycles || key !== "cycles");
    this.onChoose = onChoose;
    this.order = { column: this.columns[0], descending: false };
    this.headings = this.columns.map((column) => {
      const button = html("button", { title: column.hint }, column.title);
      button.onclick = () => this.sortBy(column);
      return html("th", { scope: "col", class: column.text ? "" : "number" }, button);
    });
    setChildren(find("#layers thead tr"), this.headings);
    find("#layers tbody").onkeydown = (event) => this.press(event);
    find("#filter").oninput = () => this.draw();
    find("#more").onclick = () => {
      this.limit = Infinity;
      this.draw();
    };
  }

  show(entry) {
    this.entry = entry;
    this.limit = LayerTable.firstRows;
    this.most = Object.fromEntries(
      this.columns.map(({ key, text }) => [key, text ? 0 : largest(entry.layers.map((layer) => layer[key]))]),
    );
    this.draw();
  }

  sortBy(column) {
    const largestFirst = !column.text && column.key !== "id";
    this.order = { column, descending: column === this.order.column ? !this.order.descending : largestFirst };
    this.draw();
  }

  /** The rows are one stop for the tab key, and the arrows move among them. */
  press(event) {
    const row = event.target.closest("tr");
    const next = { ArrowUp: row.previousElementSibling, ArrowDown: row.nextElementSibling }[event.key];
    if (!next) return;
    event.preventDefault();
    next.querySelector("button").focus();
  }

  mark(id) {
    this.chosen = id;
    find("#layers tr.chosen")?.classList.remove("chosen");
    find(`#layers tr[data-id="${id}"]`)?.classList.add("chosen");
  }

  matchingLayers() {
    const words = find("#filter").value.toLowerCase().split(/\s+/);
    const matches = (layer) => {
      const text = `${layer.name} ${layer.kernel} ${layer.result}`.toLowerCase();
      return words.every((word) => text.includes(word));
    };
    const { key, text } = this.order.column;
    const compare = text ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
    const sign = this.order.descending ? -1 : 1;
    return this.entry.layers.filter(matches).sort((a, b) => sign * compare(a[key], b[key]));
  }

  draw() {
    this.headings.forEach((heading, i) => {
      if (this.columns[i] !== this.order.column) heading.removeAttribute("aria-sort");
      else heading.setAttribute("aria-sort", this.order.descending ? "descending" : "ascending");
    });
    const layers = this.matchingLayers();
    const rows = layers.slice(0, this.limit).map((layer, i) => this.row(layer, i));
    setChildren(find("#layers tbody"), rows);
    this.mark(this.chosen);

    const all = counted(this.entry.layers.length, "layer");
    const matching = layers.length < this.entry.layers.length ? `${grouped(layers.length)} of ${all}` : all;
    const macs = counted(sum(layers.map((layer) => layer.macs)), "MAC");
    const cut = layers.length > this.limit;
    find("#count").textContent = `${matching}, with ${macs}.${cut ? ` The first ${this.limit} are shown.` : ""}`;
    find("#more").textContent = `Show all ${grouped(layers.length)}`;
    find("#more").hidden = !cut;
  }

  row(layer, position) {
    const tabindex = position === 0 ? 0 : -1;
    const number = html("button", { title: "Show it in the picture", tabindex }, String(layer.id));
    number.onclick = () => this.onChoose(layer);
    const bar = (key, kind = "") => {
      const cell = numberCell(grouped(layer[key]), `bar ${layer[key] === 0 ? "quiet" : kind}`);
      cell.style.setProperty("--length", `calc((100% - 8px) * ${layer[key] / (this.most[key] || 1)})`);
      return cell;
    };
    const runs = layer.runs === 1 ? "" : html("span", { class: "quiet" }, ` \u00d7${grouped(layer.runs)}`);
    return html(
      "tr",
      { "data-id": layer.id },
      numberCell(number),
      nameCell(layer.sources),
      html("td", { class: "kernel" }, layer.kernel, runs),
      html("td", {}, layer.result),
      bar("macs"),
      this.hasCycles ? bar("cycles") : "",
      bar("constantBytes"),
      bar("resultBytes"),
      bar("usedBytes", layer.usedBytes === this.entry.peakBytes ? "at-peak" : ""),
    );
  }
}
