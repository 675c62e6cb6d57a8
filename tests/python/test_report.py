"""--report, as Chromium shows it."""

import itertools
import re

import numpy as np
import pytest
from conftest import ROOT
from float_networks import classifier
from onnx_models import Graph
from selenium.webdriver import ActionChains, Keys
from small_models import dense_model, model_from_text

HOSTILE = [
    "</script><script>window.ran = 1</script>",
    "<img src=x onerror='window.ran = 1'>",
    '"><svg onload="window.ran = 1">',
    "<!--<script> {{facts}} &amp; `${window.ran = 1}`",
]
WHOLE_LAYERS = ["--optimize", "size"]


class Page:
    def __init__(self, browser, path):
        self.browser = browser
        browser.get(path.as_uri())

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def each(self, selector, expression="e.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map((e) => {expression})"
        return self.browser.execute_script(script, selector)

    def causes(self, memory):
        rows = self.each(f"#{memory} tr", "[e.querySelector('span:not(.swatch)').textContent, e.cells[1].textContent]")
        return {cause: number(text) for cause, text in rows}

    def column(self, title):
        cells = self.each(f"#layers td:nth-child({self.each('#layers th').index(title) + 1})")
        return cells if title in ("Name", "Kernel") else [number(cell) for cell in cells]

    def sort(self, title):
        self.find(f"#layers th:nth-child({self.each('#layers th').index(title) + 1}) button").send_keys(Keys.ENTER)

    def hover(self, element):
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        ActionChains(self.browser, duration=0).move_to_element(element).perform()
        return self.find("#tip").text


def number(text):
    return int(re.search(r"\d[\d,]*", text)[0].replace(",", ""))


@pytest.fixture
def report(ingot, browser):
    def show(model, *flags, target="cortex-m4"):
        folder, manifest = ingot.compile(model, target=target, flags=["--report", *flags])
        return Page(browser, folder / "model.html"), manifest

    yield show
    # Both a script's error and an attempt to load anything would be logged.
    assert browser.get_log("browser") == []


def convolutions(names=("x", "first", "second", "third")):
    """Its results have 16,384, 32,768 and 2,048 bytes."""
    graph = Graph()
    x = graph.input(graph.normal(1, 1, 32, 16), names[0])
    for name, shape in zip(names[1:], [(8, 1, 3, 3), (16, 8, 3, 3), (1, 16, 1, 1)], strict=True):
        x = graph.op("Relu", graph.op("Conv", x, graph.normal(*shape), pads=[shape[2] // 2] * 4, name=name), name=name)
    return graph.output(x).model()


ACCUMULATE = "(float[9] x, float[9] sum) => (float[9] y, float[9] next) { next = Add(x, sum) y = Neg(next) }"
SIGMOID = """(int8[4096] x) => (int8[4096] y) <float s = {0.1}, float t = {0.004}, int8 z = {0}> {
    a = DequantizeLinear(x, s, z)  b = Sigmoid(a)  y = QuantizeLinear(b, t, z) }"""


def recurrence():
    graph = Graph()
    return graph.output(
        graph.op("RNN", graph.floats(50, 1, 4), graph.normal(1, 8, 4), graph.normal(1, 8, 8), hidden_size=8)
    )


@pytest.mark.parametrize(
    ("model", "flags", "expected"),
    [
        (convolutions(), [], {"Inputs and outputs": 4096, "State": 0, "Tables": 0}),
        (convolutions(), WHOLE_LAYERS, {"Activations": 49152}),
        (convolutions(), ["--no-memory-reuse"], {"Activations": 49152, "Fragmentation": 0}),
        (convolutions(), ["--optimize", "ram"], {}),
        (convolutions(), ["--threads", 2], {"Inputs and outputs": 4096}),
        (recurrence().model(), [], {}),
        (recurrence().model(), ["--optimize", "ram"], {}),
        (model_from_text("(float[0] x) => (float[0] y) { y = Neg(x) }"), [], {"Inputs and outputs": 0}),
        (model_from_text(ACCUMULATE), ["--state", "sum=next"], {"Inputs and outputs": 72, "State": 36}),
        (model_from_text(SIGMOID), ["--embed-weights"], {"Tables": 256, "Weights": 0, "Activations": 0}),
    ],
)
def test_the_causes_add_up_to_the_manifest(report, model, flags, expected):
    page, manifest = report(model, *flags)
    memory = manifest["memory"]
    flash, ram = page.causes("flash"), page.causes("ram")
    assert flash.pop("Total") == sum(flash.values()) == memory["constants"] + memory["code"]
    assert ram.pop("Total") == sum(ram.values()) == memory["mutable"] + memory["activations"] + memory["stack"]
    causes = flash | ram
    assert (causes["Code"], causes["Stack"]) == (memory["code"], memory["stack"])
    assert {cause: causes[cause] for cause in expected} == expected
    assert 0 <= causes["Padding"] < 64
    assert 0 <= causes["Fragmentation"] < 64 + memory["mutable"] / 4
    assert sum(page.column("MACs")) == manifest["macs"]
    assert ("mutable" in page.find("#region").text) == ("ram" in flags)


def test_banks_and_staged_weights_are_in_the_picture(report):
    page, manifest = report(convolutions(), "--bank", "tcm=20K", "--bank", "sram=1M", "--stage-weights", "4K")
    memory, ram = manifest["memory"], page.causes("ram")
    assert ram.pop("Total") == sum(ram.values()) == sum(bank["bytes"] for bank in memory["banks"]) + memory["stack"]
    assert "banks" in page.find("#region").text
    tips = {page.hover(box) for box in page.browser.find_elements("css selector", "#plot .activation")}
    where = lambda name: next(tip for tip in tips if tip.startswith(name))  # noqa: E731
    assert "tcm" in where("staged weights")
    assert "sram" in where("second")


def test_an_input_counts_whole_where_a_result_is_written_over_it(report):
    graph = Graph()
    x = graph.op("Conv", graph.floats(1, 1, 256, 16), graph.normal(1, 1, 3, 3), pads=[1] * 4)
    y = graph.op("MatMul", graph.op("Flatten", graph.op("Relu", x)), graph.normal(4096, 2))
    page, _ = report(graph.output(y).model(), "--optimize", "ram")
    ram = page.causes("ram")
    assert 16384 == ram["Inputs and outputs"] < ram["Total"] < 16384 + 4096
    assert "share bytes" in page.find("#step").text


def test_the_picture_marks_the_peak_and_names_buffers(report):
    page, _ = report(convolutions(), *WHOLE_LAYERS)
    ram = page.causes("ram")
    assert number(page.find(".peak-label").text) == ram["Activations"] + ram["Scratch"]
    assert "the peak" in page.find("#step").text
    assert page.each("#layers .chosen .name") == ["second"]

    tips = [page.hover(box) for box in page.browser.find_elements("css selector", "#plot .activation")]
    assert {tip.split()[0]: number(tip) for tip in tips} == {"first": 16384, "second": 32768}
    assert page.hover(page.find("h1")) == ""

    page.find("#viewport").send_keys(Keys.ARROW_RIGHT, Keys.ARROW_UP)
    assert page.each("#layers .chosen .name") == ["third"]
    assert page.find("#tip").text.startswith("second\n32,768 bytes")
    page.find("#layers td button").click()
    assert "at layer 0" in page.find("#step").text
    page.find("#layers td button").send_keys(Keys.ARROW_DOWN, Keys.ENTER)
    assert page.each("#layers .chosen .name") == ["second"]


@pytest.mark.parametrize("flags", [[], ["--optimize", "ram"]])
@pytest.mark.parametrize("model", [convolutions(), ROOT / "examples" / "digits" / "digits.onnx"])
def test_each_label_lies_where_only_its_own_buffer_shows(report, model, flags):
    page, _ = report(model, *flags)
    edges = "((r) => [r.left, r.top + 1, r.right, r.bottom - 1])(e.getBoundingClientRect())"
    boxes, labels = page.each("#plot .buffer", edges), page.each("#plot .label", edges)

    def meet(a, b):
        return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]

    assert len(labels) >= 3
    assert not any(meet(a, b) for a, b in itertools.combinations(labels, 2))
    for label in labels:
        *_, topmost = (box for box in boxes if meet(box, label))
        assert (
            topmost[0] <= label[0]
            and label[2] <= topmost[2]
            and topmost[1] - 2 <= label[1] < label[3] <= topmost[3] + 2
        )


def test_a_profile_has_the_reports_layers_and_none_that_reset(ingot, report):
    model, flags = ingot.file(model_from_text(ACCUMULATE)), ["--state", "sum=next"]
    page, _ = report(model, *flags)
    ids = page.each("#layers tbody tr", "Number(e.dataset.id)")
    layers = ingot.facts("profile", model, "--target", "cortex-m4", *flags)["layers"]
    assert [layer["id"] for layer in layers] == ids and 0 not in ids
    assert all(layer["cost"] > 0 and layer["kernel"] != "fill" for layer in layers)
    rows = ingot.call("profile", model, "--target", "cortex-m4", *flags).stdout.splitlines()[1:-1]
    assert [int(row.split()[0]) for row in rows] == ids


def test_the_time_follows_the_clock_where_cycles_are_modelled(report):
    page, manifest = report(convolutions())
    cycles = number(page.find("#cycles").text)
    assert cycles == sum(page.column("Modelled cycles"))
    assert 2 < cycles / manifest["macs"] < 6
    page.find("#clock").clear()
    page.find("#clock").send_keys("50")
    assert float(page.find("#milliseconds").text) == pytest.approx(cycles / 50e3, rel=0.01)
    assert "5 wait states" in page.find("#trust").text

    page, _ = report(convolutions(), target="cortex-m7")
    assert "no model" in page.find("#time").text
    assert not page.find("#clock").is_displayed()
    assert "Modelled cycles" not in page.each("#layers th")


def test_the_table_sorts_and_filters(report):
    page, _ = report(convolutions())
    assert page.column("Name") == ["first", "second", "third"]
    page.sort("MACs")
    assert page.column("MACs") == [512 * 16 * 72, 512 * 72, 512 * 16]
    page.sort("MACs")
    assert page.column("Name") == ["third", "first", "second"]
    assert page.each("[aria-sort=ascending]") == ["MACs"]
    page.sort("Name")
    assert page.column("Result bytes") == [16384, 32768, 2048]
    page.find("#filter").send_keys("IR 3x3")
    assert page.column("Name") == ["first"]


def test_a_long_table_is_sorted_whole_and_shown_in_part(report):
    graph = Graph()
    x = graph.floats(1, 4)
    for width in [4] * 249 + [5]:
        x = graph.op("Relu", graph.op("MatMul", x, graph.normal(4, width)))
    page, _ = report(graph.output(x).model())
    page.sort("MACs")
    assert page.column("MACs") == [20] + [16] * 199
    page.find("#more").click()
    assert len(page.column("#")) == 250
    page.find("#viewport").send_keys("++", Keys.END)
    ((scrolled, whole, shown),) = page.each("#viewport", "[e.scrollLeft, e.scrollWidth, e.clientWidth]")
    assert (whole, scrolled) == (4 * shown, 3 * shown)


def test_entries_share_the_totals_and_have_a_picture_each(ingot, report):
    small = ingot.file(dense_model()[0])
    page, manifest = report(convolutions(), "--entry", f"small={small}", "--entry", "a", "--entry", "b", *WHOLE_LAYERS)
    ram, flash = page.causes("ram"), page.causes("flash")
    assert (ram["Inputs and outputs"], ram["Activations"]) == (2 * 4096 + 52, 49152)
    assert 0 <= ram["Fragmentation"] < 64
    assert 0 <= flash["Padding"] < 64
    assert flash["Total"] == manifest["memory"]["constants"] + manifest["memory"]["code"]
    assert page.column("MACs") == [40]
    page.find("#entry").send_keys("b")
    assert page.column("Name") == ["first", "second", "third"]
    assert "the peak" in page.find("#step").text


def test_names_stay_text(report):
    page, _ = report(convolutions(HOSTILE), "--overwrite-inputs")
    assert page.each("#tensors .name")[0] == HOSTILE[0]
    assert page.each("#layers .name", "e.title") == HOSTILE[1:]
    tips = [page.hover(box) for box in page.browser.find_elements("css selector", "#plot .activation")]
    assert {tip.splitlines()[0] for tip in tips} == set(HOSTILE[1:3])
    assert page.browser.execute_script("return [window.ran, document.scripts.length, document.images.length]") == [
        None,
        2,
        0,
    ]

    page, _ = report(convolutions(["a\u202e\0@@", "b", "c", "d"]).SerializeToString().replace(b"@@", b"\xff!"))
    assert page.each("#tensors .name")[0] == "a\\u{202e}\\u{0}\ufffd!"


def test_it_fits_a_narrow_window_and_follows_the_colour_scheme(report, browser):
    page, _ = report(convolutions(["x" * 300, "y" * 300, "z" * 300, "w"]))
    metrics = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    assert page.each("html", "e.scrollWidth")[0] <= 360
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    brightness = {}
    for scheme in ("dark", "light"):
        browser.execute_cdp_cmd(
            "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        )
        colours = page.each("body", "[getComputedStyle(e).color, getComputedStyle(e).backgroundColor]")[0]
        brightness[scheme] = [int(re.search(r"\d+", colour)[0]) for colour in colours]
    assert np.diff(brightness["dark"]) < -150 < 150 < np.diff(brightness["light"])


def test_the_same_model_gives_the_same_page_and_only_if_asked(ingot, tmp_path):
    model = ingot.file(convolutions())
    other, _ = ingot.compile(model, flags=["--report"])
    ingot.call("compile", model, "-o", tmp_path, "--report")
    assert (tmp_path / "model.html").read_bytes() == (other / "model.html").read_bytes()
    ingot.call("compile", model, "-o", tmp_path)
    assert not (tmp_path / "model.html").exists()
    (tmp_path / "model.html").write_text("the user's own")
    ingot.call("compile", model, "-o", tmp_path)
    assert (tmp_path / "model.html").read_text() == "the user's own"


def test_what_quantising_has_cost(report, tmp_path):
    net = classifier()
    net.nodes[0].name = HOSTILE[0]
    np.savez(tmp_path / "samples.npz", **net.samples(100))
    page, _ = report(net.model(), "--quantize", "int8", "--calibration", tmp_path / "samples.npz")
    assert page.find("#samples").text == "Fitted to 80 samples, and measured on 20 others."
    assert re.fullmatch(r"y \d\d\.\d dB \d+\.\d%", page.find("#output-errors tbody tr").text)
    layers = page.each("#layer-errors tbody tr", "[...e.cells].map((cell) => cell.textContent)")
    assert [row[:3] for row in layers[:2]] == [[HOSTILE[0], "matmul", "int8"], ["second", "matmul", "int8"]]
    assert layers[0][3].startswith("0 to ") and all(number(row[5]) > 25 for row in layers)
    blames = [float(row[6].rstrip("%")) for row in layers]
    assert sum(blames) == pytest.approx(100, abs=0.3)
    assert page.each("#blamed li")[0].startswith(layers[int(np.argmax(blames))][0])
    assert not report(net.model())[0].find("#quantization").is_displayed()
