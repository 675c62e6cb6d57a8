#include "graph/lengths.h"

#include <algorithm>

namespace ingot {

Value failUnless(GraphBuilder& builder, Value holds, Value x) {
  const Value index = builder.map([](const Expr& fine) { return cast(DType::I32, ~fine); }, holds);
  return builder.gather(builder.reshape(x, {1}), index, 0);
}

Value checkedLength(GraphBuilder& builder, Value length, LengthRange range) {
  const auto isInRange = [&](const Expr& n) { return (n >= range.least) & (n <= range.most); };
  return failUnless(builder, builder.map(isInRange, length), length);
}

Value addLengthInput(GraphBuilder& builder, std::string name, LengthRange range) {
  builder.setSources({name});
  return checkedLength(builder, builder.addInput(std::move(name), {DType::I32, {}}), range);
}

void copyVaryingAxes(const Graph& from, Graph& to) {
  const auto copy = [](const auto& old, auto& list) {
    for (auto& port : list) {
      const auto same = std::ranges::find_if(old, [&](const auto& other) { return other.name == port.name; });
      if (same != old.end()) port.varying = same->varying;
    }
  };
  copy(from.inputs, to.inputs);
  copy(from.outputs, to.outputs);
  copy(from.states, to.states);
}

}  // namespace ingot
