#include "lower/weights_check.h"

#include "lower/functions.h"
#include "lower/weights_hash.h"

namespace ingot {

void addWeightsCheck(Functions& functions, const WeightsCheck& check, int64_t bytes) {
  const Parameter region{Parameter::Kind::Region, "constantWeight", "const uint8_t *constantWeight"};
  const auto code = functions.define(functions.declareEntry(check.symbol, {region}));
  const Val weights = code->argument(0, pointerTo(DType::U8));
  const auto verdict = [&](WeightsVerdict which) {
    return constant(*code, Scalar::ofInteger(functions.target().intType, static_cast<int>(which)));
  };
  const auto damagedUnless = [&](Val holds) {
    return Vals{select(holds, verdict(WeightsVerdict::Good), verdict(WeightsVerdict::Damaged))};
  };
  if (!check.layoutId)
    return code->finishWith(damagedUnless(equal(WeightsHash::generate(weights, bytes), check.id))[0]);

  // A file of another layout may be shorter, so no more of it is read.
  const auto wordAt = [&](int64_t offset) { return load(reinterpret(weights + offset, DType::U32), 1, 1); };
  const auto sumUp = [&] {
    const Val sum = WeightsHash::generate(weights + preface::ports, bytes - preface::ports);
    return damagedUnless(equal(sum, wordAt(preface::checksum)));
  };
  code->finishWith(code->branch(equal(wordAt(preface::layoutId), *check.layoutId), sumUp,
                                [&] { return Vals{verdict(WeightsVerdict::OtherLayout)}; })[0]);
}

}  // namespace ingot
