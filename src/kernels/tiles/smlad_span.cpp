#include "kernels/tiles/smlad_span.h"

#include <algorithm>
#include <utility>

#include "kernels/conv/optimizer_hints.h"
#include "kernels/tiles/assembly.h"
#include "kernels/tiles/expansion.h"

namespace ingot {
namespace {

Vals sumPlainly(const SmladSpan& span, Val inputs, Val weights, Val bias, int pixels) {
  CodeBuilder& code = *inputs.builder;
  const auto half = [](Val word, char which) {
    return which == 't' ? word >> 16 : convert(convert(word, DType::I16), DType::I32);
  };
  const auto addRow = [&](Val row, Vals sums) {
    const Val xs = reinterpret(inputs, DType::I32) + row * (span.rowBytes / 4);
    const Val ws = reinterpret(weights, DType::I32) + row * std::ssize(span.taps.weightWords);
    Vals x(span.taps.inputWords.back() + 1);
    Vals w(span.taps.weightWords.size());
    for (const auto& [pixel, input, weight, halves] : span.taps.products) {
      if (pixel >= pixels) continue;
      if (!x[input]) x[input] = load(xs + input);
      if (!w[weight]) w[weight] = load(ws + weight);
      sums[pixel] = pinned(halves == "d" ? intrinsic(Intrinsic::DualMultiplyAdd, {x[input], w[weight], sums[pixel]})
                                         : sums[pixel] + half(x[input], halves[0]) * half(w[weight], halves[1]));
    }
    return sums;
  };
  Vals sums(pixels, bias);
  if (!span.writesOutRows) return repeat(code, span.rows, sums, addRow);
  for (int64_t row = 0; row < span.rows; ++row) sums = addRow(indexConstant(code, row), sums);
  return sums;
}

Vals sumInAssembly(const SmladSpan& span, Val inputs, Val weights, Val bias, int pixels) {
  using Register = Assembly::Register;
  RowOfTaps taps = span.taps;
  std::erase_if(taps.products, [&](const RowOfTaps::Product& product) { return product.pixel >= pixels; });
  std::erase_if(taps.inputWords, [&](int64_t word) {
    return std::ranges::count(taps.products, word, &RowOfTaps::Product::inputWord) == 0;
  });
  const bool isLoop = !span.writesOutRows;

  Assembly a(*inputs.builder);
  const Register xs = isLoop ? a.holding(inputs) : a.reading(inputs);
  const Register ws = isLoop ? a.holding(weights) : a.reading(weights);
  std::vector<Register> w;
  std::vector<Register> x;
  while (w.size() < taps.weightWords.size()) w.push_back(a.temporary());
  while (x.size() < span.inputRegisters) x.push_back(a.temporary());
  std::vector<Register> sums;
  while (sums.size() + 1 < pixels) sums.push_back(a.result());
  sums.push_back(a.holding(bias));
  // The last pixel is the last to start, so the others can start from its sum.
  std::vector<Register> addends = isLoop ? sums : std::vector(pixels, sums.back());
  for (int pixel = 0; isLoop && pixel + 1 < pixels; ++pixel) a("mov {}, {}", sums[pixel], sums.back());
  a(".p2align 2");

  const auto writeRow = [&](int64_t row) {
    std::vector<Assembly::Load> loads;
    for (size_t i = 0; i < w.size(); ++i)
      loads.push_back({w[i], ws, 4 * (row * std::ssize(w) + static_cast<int64_t>(i))});
    auto product = taps.products.begin();
    for (size_t first = 0; first < taps.inputWords.size(); first += x.size(), loads.clear()) {
      const auto words = std::span(taps.inputWords).subspan(first, std::min(x.size(), taps.inputWords.size() - first));
      for (size_t i = 0; i < words.size(); ++i) loads.push_back({x[i], xs, row * span.rowBytes + 4 * words[i]});
      a.loadWords(loads);
      for (; product != taps.products.end() && product->inputWord <= words.back(); ++product) {
        const Register& sum = sums[product->pixel];
        a("smla{} {}, {}, {}, {}", product->halves, sum,
          x[std::ranges::find(words, product->inputWord) - words.begin()], w[product->weightWord],
          std::exchange(addends[product->pixel], sum));
      }
    }
  };
  for (int64_t row = 0; !isLoop && row < span.rows; ++row) writeRow(row);
  if (isLoop) {
    a.repeat({0, 1, span.rows}, [&] {
      writeRow(0);
      a.add(xs, xs, span.rowBytes, x[0]);
      a.add(ws, ws, 4 * std::ssize(w), x[0]);
    });
  }
  a.emit();
  return a[sums];
}

}  // namespace

RowOfTaps::RowOfTaps(const WindowAxis& axis, int pixels) {
  for (const bool pairs : {true, false}) {
    for (int pixel = 0; pixel < pixels; ++pixel) {
      for (int64_t tap = 0; tap < axis.size; ++tap) {
        const int64_t column = pixel * axis.stride + tap * axis.dilation;
        const bool isPair = axis.dilation == 1 && column % 2 == 0 && tap + 1 < axis.size;
        if (isPair == pairs) isPair ? addPair(pixel, column, tap) : addSingle(pixel, column, tap);
        tap += isPair;
      }
    }
  }
  std::ranges::stable_sort(products, {}, [](const Product& x) { return std::pair(x.inputWord, x.pixel); });
  for (const Product& product : products) {
    if (inputWords.empty() || inputWords.back() != product.inputWord) inputWords.push_back(product.inputWord);
  }
}

void RowOfTaps::addPair(int pixel, int64_t column, int64_t tap) {
  const size_t word = std::ranges::find(weightWords, std::array{tap, tap + 1}) - weightWords.begin();
  if (word == weightWords.size()) weightWords.push_back({tap, tap + 1});
  products.push_back({pixel, column / 2, word, "d"});
}

void RowOfTaps::addSingle(int pixel, int64_t column, int64_t tap) {
  const auto holds = [&](const auto& word) { return word[0] == tap || word[1] == tap; };
  if (std::ranges::none_of(weightWords, holds)) {
    !weightWords.empty() && weightWords.back()[1] == noTap ? void(weightWords.back()[1] = tap)
                                                           : weightWords.push_back({tap, noTap});
  }
  const size_t word = std::ranges::find_if(weightWords, holds) - weightWords.begin();
  products.push_back({pixel, column / 2, word, {column % 2 == 0 ? 'b' : 't', weightWords[word][0] == tap ? 'b' : 't'}});
}

Vals SmladSpan::emit(Val inputs, Val weights, Val bias, int pixels) const {
  const bool isPlain = inputs.builder->target().has(expandTilesFeature);
  return isPlain ? sumPlainly(*this, inputs, weights, bias, pixels)
                 : sumInAssembly(*this, inputs, weights, bias, pixels);
}

}  // namespace ingot
