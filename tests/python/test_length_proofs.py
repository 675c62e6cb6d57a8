"""Numbers that a model computes from its lengths are taken to be equal, fixed or bounded only if they always are."""

import pytest
from varying_models import assert_agrees, model_of

import ingot as api

LENGTHS = "n = Shape(x) m = Shape(w)"
# Each is 1 at one setting, which no sampling is likely to meet, and otherwise 0.
RARITIES = {
    "a long range": ("d = Sub(n, #[50021]) e = Abs(d) f = Min(e, #[1]) rare = Sub(#[1], f)", (90_000, 2), (50_021, 2)),
    "two ranges": ("p = Mul(n, m) e = Equal(p, #[187489]) rare = Cast<to=7>(e)", (700, 700), (433, 433)),
    "floats": ("r = Cast<to=1>(n) s = Sqrt(r) e = Equal(s, #[211.0]) rare = Cast<to=7>(e)", (90_000, 2), (44_521, 2)),
    "too many settings to try": (
        "p = Mul(n, m) q = Mod(p, #[1000000007]) e = Equal(q, #[401240841]) rare = Cast<to=7>(e)",
        (40_000, 40_000),
        (20_031, 20_031),
    ),
}


@pytest.mark.parametrize("name", RARITIES)
def test_a_rare_setting_has_its_own_result(name):
    rarity, most, rare = RARITIES[name]
    uses = """start = Mul(rare, #[2]) y = Slice(x, start, #[1000000]) count = Add(rare, #[2])
        z = ConstantOfShape<value=float[1] {1}>(count)"""
    model = model_of("float[n] x, float[m] w", f"{LENGTHS} {rarity} {uses}", "y, z, rare")
    settings = [dict(zip("nm", lengths, strict=True)) for lengths in (most, rare, (1, 1), (rare[0] + 1, 2))]
    assert_agrees(model, {"n": (1, most[0]), "m": (1, most[1])}, settings)


def test_equal_formulas_are_known_as_such_however_many_settings_there_are():
    """Only a step that is known while compiling will do for a slice."""
    nodes = """j = Concat<axis=1>(x, w) flat = Reshape(j, #[-1, 2]) b = Shape<end=1>(x)
        wanted = Concat<axis=0>(b, #[-1, 2]) back = Reshape(flat, wanted) n = Shape<start=1, end=2>(x)
        rest = Slice(back, n, #[1000000], #[1]) s = Shape<start=1, end=2>(rest) t = Shape<start=1, end=2>(w)
        zero = Sub(s, t) step = Add(zero, #[2]) y = Slice(#[1, 2, 3, 4], #[0], #[4], #[0], step)"""
    model = model_of("float[b, n, 2] x, float[b, m, 2] w", nodes).SerializeToString()
    dims = {"b": (1, 64), "n": (0, 30_000), "m": (1, 30_000)}
    assert api.inspect(model, dims=dims).outputs[0].shape == (2,)
