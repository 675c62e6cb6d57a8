"""Linear models, support vector machines, preprocessing and labels."""

import numpy as np
import pytest
from c_programs import build_and_run
from onnx import TensorProto, helper, numpy_helper
from onnx_models import Graph, assert_same, check, run_onnxruntime

import ingot as module

ML = "ai.onnx.ml."
NAMES = ["plain", 'a "b" \\ */ ??/\n#error', "barbèra\x011", ""]


def reals(g, *shape):
    return g.normal(*shape).ravel().tolist()


def test_linear_models(ingot):
    g = Graph()
    x = g.floats(9, 5)
    g.case(ML + "LinearRegressor", x, coefficients=reals(g, 5), intercepts=[0.5])
    g.case(ML + "LinearRegressor", x, coefficients=reals(g, 3, 5), targets=3)
    three = {"results": 2, "coefficients": reals(g, 3, 5), "classlabels_ints": [5, -1, 2]}
    for transform in ("NONE", "SOFTMAX", "LOGISTIC"):
        g.case(ML + "LinearClassifier", x, **three, intercepts=reals(g, 3), post_transform=transform)
    g.case(ML + "LinearClassifier", g.input(g.integers(-5, 5, 4, 5)), **three, intercepts=reals(g, 3))
    g.case(ML + "SVMClassifier", x, **three, rho=[0.5], kernel_params=[0.0, 0.0, 0.0])
    g.case(ML + "SVMClassifier", x, **three, rho=[0.5, 2.0, -3.0], kernel_params=[0.0, 0.0, 0.0])
    g.case(ML + "SVMRegressor", x, coefficients=reals(g, 5), rho=[0.5], kernel_params=[0.0, 0.0, 0.0])
    check(ingot, g)


def test_one_row_of_coefficients_decides_between_two_classes(ingot):
    g = Graph()
    x = g.input(np.float32([[1, 2], [3, 1]]))
    g.case(ML + "LinearClassifier", x, results=2, coefficients=[1.0, -1.0], intercepts=[0.5], classlabels_ints=[4, 8])
    labels, scores = ingot.run(g.model(), g.feeds)
    assert labels.tolist() == [4, 8] and scores.tolist() == [[0.5, -0.5], [-2.5, 2.5]]


def test_support_vector_machines(ingot):
    g = Graph()
    x = g.floats(12, 5)

    def machine(vectors, rows, kernel, gamma=0.2):
        return {
            "support_vectors": reals(g, vectors, 5),
            "coefficients": reals(g, rows, vectors),
            "kernel_type": kernel,
            "kernel_params": [gamma, 0.5, 3.0],
        }

    for kernel in ("LINEAR", "POLY", "RBF", "SIGMOID"):
        g.case(ML + "SVMRegressor", x, **machine(7, 1, kernel), n_supports=7, rho=[0.1])
    g.case(ML + "SVMRegressor", x, **machine(7, 1, "RBF"), n_supports=7, rho=[0.1], one_class=1)
    for counts in ([3, 4], [3, 1, 4, 2]):
        classes, pairs = len(counts), len(counts) * (len(counts) - 1) // 2
        common = {"vectors_per_class": counts, "classlabels_ints": [9, 7, 5, 3][:classes], "rho": reals(g, pairs)}
        for calibration in ({}, {"prob_a": reals(g, pairs), "prob_b": reals(g, pairs)}):
            g.case(
                ML + "SVMClassifier", x, results=2, **machine(sum(counts), classes - 1, "RBF"), **common, **calibration
            )
    check(ingot, g)


def test_a_narrow_kernel_far_from_the_origin_loses_no_digits(ingot):
    g = Graph()
    vectors = 1000 * g.normal(6, 3)
    machine = {"support_vectors": vectors.ravel().tolist(), "coefficients": reals(g, 6), "rho": [0.0], "n_supports": 6}
    g.case(
        ML + "SVMRegressor", g.input(vectors + g.normal(6, 3)), **machine, kernel_type="RBF", kernel_params=[0.3, 0, 3]
    )
    check(ingot, g)


def test_preprocessing(ingot):
    g = Graph()
    x = g.input(np.float32([[1, -4, 2], [0, 0, 0], [-1, -2, -3]]))
    holes, counts = g.input(np.float32([[np.nan, 1, 0], [2, np.nan, np.nan]])), g.input(np.int64([[0, 3], [-1, 9]]))
    for norm in ("MAX", "L1", "L2"):
        g.case(ML + "Normalizer", x, norm=norm)
    g.case(ML + "Imputer", holes, imputed_value_floats=[5.0, 6.0, 7.0], replaced_value_float=np.nan)
    g.case(ML + "Imputer", x, imputed_value_floats=[5.0], replaced_value_float=0.0)
    g.case(ML + "Imputer", counts, imputed_value_int64s=[7, 8], replaced_value_int64=-1)
    g.case(ML + "FeatureVectorizer", x, x, inputdimensions=[2, 4])
    g.case(ML + "OneHotEncoder", counts, cats_int64s=[9, 0, 5])
    g.case(ML + "OneHotEncoder", x, cats_int64s=[-4, 0, 1000])
    check(ingot, g)


def test_a_scaler_of_doubles_rounds_only_its_result(ingot):
    g = Graph()
    g.case(ML + "Scaler", g.input(np.float64([[1.7e9 + 10, 2]])), offset=[1.7e9, 1.0], scale=[0.5, 2.0])
    check(ingot, g)


def test_label_encoders(ingot):
    g = Graph()
    far = [-(2**62), -5, 0, 77, 10**6, 2**62]
    x = g.input(np.int64([*far, -(2**63), 2**63 - 1, 2**32 + 1, *range(-7, 8)]))
    for count in range(1, 7):
        g.case(ML + "LabelEncoder", x, keys_int64s=far[:count][::-1], values_floats=reals(g, count), default_float=9.0)
    g.case(ML + "LabelEncoder", x, keys_int64s=[3, -2, 1], values_int64s=[10, 20, 30])
    floats = g.input(np.float32([np.nan, -0.0, 1.5, 2, -np.inf, np.inf]))
    g.case(ML + "LabelEncoder", floats, keys_floats=[1.5, np.nan, 0.0], values_int64s=[1, 2, 3], default_int64=7)
    keys, values, default = (numpy_helper.from_array(np.int64(x)) for x in ([1, 2], [8, 9], [4]))
    g.case(ML + "LabelEncoder", x, keys_tensor=keys, values_tensor=values, default_tensor=default)
    model = g.model()
    model.opset_import[1].version = 4
    for pair in zip(ingot.run(model, g.feeds), run_onnxruntime(model, g.feeds), strict=True):
        assert_same(*pair)


def test_an_unknown_category_fails_the_inference_unless_zeros_are_allowed(ingot, tmp_path):
    g = Graph()
    g.case(ML + "OneHotEncoder", g.input(np.int64([5, 2]), "x"), cats_int64s=[2, 5], zeros=0)
    assert ingot.run(g.model(), g.feeds)[0].tolist() == [[0, 1], [1, 0]]
    np.save(tmp_path / "x.npy", np.int64([5, 3]))
    assert "out of range" in ingot.call("run", ingot.file(g.model()), "--input", tmp_path / "x.npy", status=1).stderr


def test_nan_is_an_unknown_category(ingot):
    g = Graph()
    g.case(ML + "OneHotEncoder", g.input(np.float32([np.nan, 0, 1])), cats_int64s=[0, 1])
    assert ingot.run(g.model(), g.feeds)[0].tolist() == [[0, 0], [1, 0], [0, 1]]


def named_classifier():
    g = Graph()
    x = g.input(np.eye(4, dtype=np.float32)[[2, 0, 1]], "x")
    weights = {"coefficients": np.eye(4).ravel().tolist(), "intercepts": [0.0] * 4}
    label, scores = g.op(ML + "LinearClassifier", x, results=2, **weights, classlabels_strings=NAMES)
    g.case("Identity", label, results=["label"])
    g.case(ML + "ZipMap", scores, results=["scores"], classlabels_strings=NAMES)
    return g


@pytest.mark.parametrize("api", ["static", "dynamic"])
def test_labels_stay_text_in_the_header_and_the_manifest(ingot, api):
    folder, manifest = ingot.compile(named_classifier().model(), flags=["--api", api])
    assert manifest["labels"] == {"label": NAMES, "scores": NAMES}
    source = """
        #include "model.h"
        static const char* const names[MODEL_label_LABEL_COUNT] = MODEL_label_LABELS;
        static const char* const columns[MODEL_scores_LABEL_COUNT] = MODEL_scores_LABELS;
        int main(void) {
          for (int i = 0; i < MODEL_label_LABEL_COUNT; ++i) {
            for (const char* c = names[i]; *c; ++c) printf("%d ", (unsigned char)*c);
            printf("%d ", strcmp(names[i], columns[i]));
          }
          return 0;
        }"""
    assert bytes(map(int, build_and_run(folder, source))) == "".join(name + "\0" for name in NAMES).encode()


def test_labels_are_indices_and_a_map_is_a_tensor(ingot):
    g = named_classifier()
    label, scores = ingot.run(g.model(), g.feeds)
    assert (label.dtype, label.tolist()) == (np.int64, [2, 0, 1])
    np.testing.assert_array_equal(scores, g.feeds["x"])
    file = ingot.file(g.model())
    assert [output["labels"] for output in ingot.facts("inspect", file)["outputs"]] == [NAMES, NAMES]
    shown = ingot.call("inspect", file).stdout
    assert "labels 'plain', " in shown and "\x01" not in shown


def test_strings_pass_through_encoders_and_moves(ingot):
    g = Graph()
    g.inputs.append(helper.make_tensor_value_info("colour", TensorProto.STRING, [4]))
    column = g.op("Reshape", "colour", [4, 1])
    g.case(ML + "OneHotEncoder", column, cats_strings=["red", "green"])
    number = g.case(ML + "CategoryMapper", "colour", cats_strings=["blue", "red"], cats_int64s=[1, 2], default_int64=0)
    g.case(ML + "CategoryMapper", number, cats_strings=["cold", "warm"], cats_int64s=[1, 2], default_string="neither")
    g.case("Gather", np.array(["none", "some", "none"], object), number)
    model, colours = g.model(), ["green", "blue", "pink", "red"]

    facts = ingot.facts("inspect", ingot.file(model))
    known = facts["inputs"][0]["labels"]
    assert known == ["red", "green", "blue"]
    got = ingot.run(model, [np.int64([known.index(name) if name in known else -1 for name in colours])])
    wanted = run_onnxruntime(model, {"colour": np.array(colours, object)})
    for port, actual, expected in zip(facts["outputs"], got, wanted, strict=True):
        np.testing.assert_array_equal(
            np.array(port["labels"], object)[actual] if "labels" in port else actual, expected
        )


def test_nothing_computes_with_the_indices_of_strings(ingot):
    g = Graph()
    one, other = (g.op("Gather", np.array(names, object), g.input([0])) for names in (["a", "b"], ["b", "a"]))
    g.case("Equal", one, other)
    g.case("Concat", one, other, axis=0)
    g.case("Cast", one, to=TensorProto.INT64)
    assert ingot.refusal(g.model()).count("strings can only be moved") == 3


@pytest.mark.parametrize(
    "kind, attributes, words",
    [
        ("LinearRegressor", {"coefficients": [1.0] * 4}, "'coefficients' has 4 values, but must fill [1, 3]"),
        ("LinearClassifier", {"coefficients": [1.0] * 6}, "needs either classlabels_strings or classlabels_ints"),
        ("SVMRegressor", {"n_supports": 2, "support_vectors": [1.0] * 5}, "'support_vectors' has 5 values"),
        ("SVMClassifier", {"vectors_per_class": [1, 1], "classlabels_ints": [0, 1, 2]}, "3 classes"),
        ("Imputer", {"imputed_value_floats": [1.0, 2.0]}, "2 values to impute"),
        ("LabelEncoder", {"keys_floats": [1.0, 2.0], "values_floats": [1.0]}, "2 keys and 1 values"),
        ("OneHotEncoder", {"cats_strings": ["a"]}, "only one of its input and its categories"),
        ("ZipMap", {"classlabels_int64s": [0, 1]}, "2 labels for float32[1, 3]"),
    ],
)
def test_attributes_that_do_not_fit(ingot, kind, attributes, words):
    g = Graph()
    g.case(ML + kind, g.floats(1, 3), **attributes)
    assert words in ingot.refusal(g.model())


def test_labels_survive_a_chain_and_a_finished_bundle(ingot):
    front = Graph()
    front.case("Neg", front.floats(3, 4))
    folder, manifest = ingot.compile(front.model(), flags=["--then", ingot.file(named_classifier().model())])
    assert manifest["labels"] == {"label": NAMES, "scores": NAMES}
    assert [list(output.labels) for output in module.load_bundle(folder).outputs] == [NAMES, NAMES]
