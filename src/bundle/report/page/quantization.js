// What quantising has cost, for an entry that Ingot has quantised.

const decibels = (snr) => (snr === null ? "" : `${Number(snr).toFixed(1)} dB`);
const share = (part) => (part === null ? "" : percent(part, 1));

function showBlame(layers) {
  const blamed = layers.filter(({ blame }) => blame >= 0.05).sort((a, b) => b.blame - a.blame);
  const item = ({ name, kind, blame }) => html("li", {}, `${ending(name, 80)} (${kind}): ${share(blame)}`);
  setChildren(find("#blamed"), blamed.slice(0, 5).map(item));
  find("#no-blame").hidden = blamed.length > 0 || layers.every(({ blame }) => blame === null);
}

function showQuantization({ quantization }) {
  find("#quantization").hidden = !quantization;
  if (!quantization) return;
  const { fitted_samples: fitted, held_out_samples: heldOut, outputs, layers } = quantization;
  const measured = heldOut > 0 ? `${counted(heldOut, "other")}` : "the same, so the errors are too small";
  find("#samples").textContent =
    fitted > 0 ? `Fitted to ${counted(fitted, "sample")}, and measured on ${measured}.` : "Fitted to given ranges.";
  const outputRow = ({ name, snr, agreement }) =>
    html("tr", {}, nameCell([name], name), numberCell(decibels(snr)), numberCell(share(agreement)));
  setChildren(find("#output-errors tbody"), outputs.map(outputRow));
  showBlame(layers);

  const rounded = (number) => Number(number.toPrecision(3));
  const layerRow = ({ name, kind, precision, raised, low, high, snr, clipped, blame }) =>
    html(
      "tr",
      {},
      nameCell([name]),
      html("td", {}, kind),
      html("td", {}, precision + (raised ? " (raised)" : "")),
      numberCell(`${rounded(low)} to ${rounded(high)}`),
      numberCell(clipped === null ? "" : `${Number((100 * clipped).toPrecision(2))}%`),
      numberCell(decibels(snr)),
      html("td", { class: "number bar", style: `--length: ${100 * blame}%` }, share(blame)),
    );
  setChildren(find("#layer-errors tbody"), layers.map(layerRow));
}
