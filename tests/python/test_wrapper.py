"""`--wrapper`: one instance with static buffers."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from c_programs import STRICT, build_and_run, tool
from onnx_models import Graph
from small_models import counter_model, dense_model, model_from_text

DIGITS = Path(__file__).resolve().parents[2] / "examples" / "digits" / "digits_int8.tflite"


def run_wrapped(folder, body, *more):
    source = f'#include <math.h>\n#include "model_instance.h"\nint main(void) {{\n{body}\nreturn 0;\n}}\n'
    return build_and_run(folder, source, "model_instance.c", "model.o", *more)


@pytest.mark.parametrize("flags", [[], ["--embed-weights", "--no-weights-txt"], ["--optimize", "ram"]])
def test_fill_run_and_read(ingot, flags):
    model, weights = dense_model()
    folder, _ = ingot.compile(model, flags=["--wrapper", *flags])
    body = """
        for (size_t i = 0; i < sizeof model_input / sizeof *model_input; ++i) model_input[i] = (float)i;
        if (model_run() != 0) return 1;
        for (size_t i = 0; i < sizeof model_output / sizeof *model_output; ++i) printf("%g ", model_output[i]);
    """
    assert run_wrapped(folder, body) == list(np.maximum(np.arange(8) @ weights, 0))


def test_several_tensors_go_by_name_and_keep_their_types(ingot):
    model = model_from_text("""(int8[3] a, double[2] b, float[0] none) => (int64[3] wide, bool[2] large) {
        wide = Cast<to = 7>(a)  one = Constant<value = double {1}>()  large = Greater(b, one) }""")
    folder, _ = ingot.compile(model, flags=["--wrapper"])
    body = """
        model_input_a[2] = -5;
        model_input_b[1] = 1.5;
        model_run();
        printf("%d %d %d %d", (int)model_output_wide[2], (int)sizeof model_output_wide, model_output_large[0],
               model_output_large[1]);
    """
    assert run_wrapped(folder, body) == [-5, 24, 0, 1]


def test_state_starts_by_itself_and_can_restart(ingot):
    folder, _ = ingot.compile(counter_model(), flags=["--wrapper", "--state", "sum=next"])
    body = """
        memset(&model_memory, 0x55, sizeof model_memory);
        model_input[0] = 7;
        for (int i = 0; i < 4; ++i) {
          if (i == 3) model_restart();
          model_run();
          printf("%g ", model_output[0]);
        }
    """
    assert run_wrapped(folder, body) == [-7, -14, -21, -7]


def test_threads_have_a_run_of_their_own(ingot):
    model, weights = dense_model()
    folder, _ = ingot.compile(model, flags=["--wrapper", "--threads", "2"])
    source = """
        #include "ingot_pool.h"
        #include "model_instance.h"
        int main(void) {
          static struct ingot_pool pool;
          ingot_pool_start(&pool, MODEL_THREADS);
          model_input[1] = 1;
          model_run_parallel(ingot_pool_run, &pool);
          ingot_pool_stop(&pool);
          for (int i = 0; i < 5; ++i) printf("%g ", model_output[i]);
          return 0;
        }
    """
    assert build_and_run(folder, source, "model_instance.c", "model.o", "-pthread") == list(np.maximum(weights[1], 0))


def test_helpers_quantise_and_dequantise(ingot):
    folder, manifest = ingot.compile(DIGITS, flags=["--wrapper"])
    (image,), (scores,) = manifest["inputs"], manifest["outputs"]
    scale, zero_point = np.float32(image["scale"]), image["zero_point"]
    reals = np.arange(-300, 600, dtype=np.float32) * np.float32(0.5) * scale
    steps = (reals / scale).astype(np.float64)
    expected = np.clip(np.trunc(steps + np.copysign(0.5, steps)) + zero_point, -128, 127)
    body = f"""
        for (int i = -300; i < 600; ++i) printf("%d ", model_quantize_input((float)i * 0.5f * (float){float(scale)!r}));
        printf("%d %d %d ", model_quantize_input(NAN), model_quantize_input(INFINITY), model_quantize_input(-1e30f));
        printf("%.9g", model_dequantize_output(100));
    """
    *stored, real = run_wrapped(folder, body)
    assert stored == [*expected, zero_point, 127, -128]
    assert np.float32(real) == np.float32(scores["scale"]) * (100 - scores["zero_point"])


def test_an_onnx_model_rounds_ties_to_even_in_the_wrapper_and_in_the_bundle(ingot):
    g = Graph()
    g.case("DequantizeLinear", g.parameter(np.int8, [6]), 0.5, np.int8(1))
    reals, steps = [-1.25, -0.75, -0.25, 0.25, 0.75, 1.3], [-2, -2, 0, 0, 2, 3]
    folder, _ = ingot.compile(g.model(), flags=["--wrapper"])
    assert run_wrapped(folder, "".join(f'printf("%d ", model_quantize_input({x}f) - 1);' for x in reals)) == steps
    assert (ingot.run(g.model(), [np.float32(reals)], flags=["--float-inputs"])[0] * 2).tolist() == steps


def test_regions_can_be_placed_on_a_microcontroller(ingot):
    folder, manifest = ingot.compile(DIGITS, target="cortex-m4", flags=["--wrapper"])
    placed = '-DMODEL_ACTIVATIONS_ATTRIBUTE=__attribute__((section(".dtcm")))'
    tool("arm-none-eabi-gcc", "-std=c99", *STRICT, "-ffreestanding", placed, "-c", "model_instance.c", cwd=folder)
    rows = (line.split() for line in tool("arm-none-eabi-size", "-A", "model_instance.o", cwd=folder).splitlines())
    sizes = {row[0]: int(row[1]) for row in rows if row and row[0].startswith(".")}
    memory = manifest["memory"]
    assert [sizes[name] for name in (".rodata", ".bss", ".dtcm")] == [
        memory[key] for key in ("constants", "mutable", "activations")
    ]


@pytest.mark.parametrize("flags", [["--api", "dynamic"], ["--no-weights-txt"]])
def test_a_wrapper_that_could_not_build_is_refused(ingot, flags):
    assert "--wrapper" in ingot.refusal(dense_model()[0], flags=["--wrapper", *flags], status=2)


def test_it_links_only_with_its_own_object(ingot):
    def compiled(operator, *flags):
        return ingot.compile(model_from_text(f"(float[4] x) => (float[4] y) {{ y = {operator}(x) }}"), flags=flags)[0]

    folder = compiled("Neg", "--wrapper")
    (folder / "main.c").write_text('#include "model_instance.h"\nint main(void) { return model_run(); }\n')
    link = ["gcc", "-O2", "-flto", "-Wl,--gc-sections", "main.c", "model_instance.c"]
    tool(*link, "model.o", cwd=folder)
    for other in (compiled("Abs", "--wrapper"), compiled("Abs")):
        done = subprocess.run([*link, other / "model.o"], cwd=folder, capture_output=True, text=True)
        assert done.returncode != 0 and "model_object_" in done.stderr


@pytest.mark.parametrize("name", ["input", "output", "status"])
def test_an_entry_may_be_named_like_a_variable_of_its_run(ingot, name):
    flags = ["--wrapper", "--state", "sum=next", "--port-pointers", "--yield-every", 1000]
    folder, _ = ingot.compile(counter_model(), name=name, flags=flags)
    source = f"""
        #include "{name}_instance.h"
        int {name}_yield(void) {{ return 0; }}
        int main(void) {{
          float x[2] = {{3, 4}}, y[2];
          return {name}_run(x, y) || printf("%g %g", y[0], y[1]) < 0;
        }}"""
    assert build_and_run(folder, source, f"{name}_instance.c", f"{name}.o") == [-3, -4]


def test_an_array_gives_way_to_an_entry_of_its_name(ingot):
    model = model_from_text("(float[1] x) => (float[1] y) { y = Neg(x) }")
    folder, _ = ingot.compile(model, flags=["--wrapper", "--entry", "a", "--entry", "a_output"])
    body = """
        a_input[0] = 2, a_output_input[0] = 3;
        a_run(), a_output_run();
        printf("%g %g", a_output__1[0], a_output_output[0]);
    """
    assert run_wrapped(folder, body) == [-2, -3]
