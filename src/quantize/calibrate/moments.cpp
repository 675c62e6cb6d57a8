#include "quantize/calibrate/moments.h"

#include <algorithm>
#include <cmath>

#include "quantize/layers.h"
#include "support/arithmetic.h"

namespace ingot::quantizer {
namespace {

constexpr int64_t mostBlockRows = 640;

/// The inputs of one group at one of a convolution's output pixels, with zeros for padding.
void readPatch(const Node& node, std::span<const float> input, int64_t pixel, int64_t group, std::span<float> patch) {
  const auto& [rows, columns] = node.as<op::Conv>()->window;
  const Shape& from = node.operands[0].shape();
  const Shape& to = node.results[0].shape;
  const int64_t channels = from[3] / groupsOf(node);
  const int64_t image = pixel / (to[1] * to[2]);
  float* next = patch.data();
  for (int64_t i = 0; i < rows.size; ++i) {
    for (int64_t j = 0; j < columns.size; ++j, next += channels) {
      const int64_t y = pixel / to[2] % to[1] * rows.stride + i * rows.dilation - rows.before;
      const int64_t x = pixel % to[2] * columns.stride + j * columns.dilation - columns.before;
      if (y < 0 || y >= from[1] || x < 0 || x >= from[2]) {
        std::fill_n(next, channels, 0.0F);
      } else {
        std::copy_n(&input[((image * from[1] + y) * from[2] + x) * from[3] + group * channels], channels, next);
      }
    }
  }
}

}  // namespace

Moments::Moments(const Node& product)
    : groups_(groupsOf(product)),
      depth_(product.operands[1].type().elements() / product.operands[1].shape().back()),
      blockRows_(ceilDiv(depth_, ceilDiv(depth_, mostBlockRows))),
      sums_(groups_ * depth_),
      products_(groups_ * depth_ * blockRows_) {}

void Moments::add(const Node& product, std::span<const float> input, int64_t samples) {
  const TensorType& result = product.results[0];
  const int64_t trips = std::ssize(input) / product.operands[0].type().elements();
  const int64_t pixels = product.as<op::Conv>() ? trips * result.elements() / result.shape.back()  //
                                                : std::ssize(input) / depth_;
  const int64_t wanted = std::clamp<int64_t>(32 * blockRows_, 1024, 8192);
  const auto isAbsent = [](float value) { return std::isnan(value); };
  const int64_t present = std::ssize(input) - std::ranges::count_if(input, isAbsent);
  if (present == 0) return;
  const int64_t count = std::min(pixels, ceilDiv(wanted, samples) * (std::ssize(input) / present));
  std::vector<float> patches(groups_ * depth_);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t pixel = random_.integer(i * pixels / count, (i + 1) * pixels / count - 1);
    for (int64_t group = 0; product.as<op::Conv>() && group < groups_; ++group)
      readPatch(product, input, pixel, group, std::span(patches).subspan(group * depth_, depth_));
    const std::span<const float> all = product.as<op::Conv>() ? patches : input.subspan(pixel * depth_, depth_);
    if (std::ranges::any_of(all, isAbsent)) continue;
    for (int64_t group = 0; group < groups_; ++group) addPatch(group, all.subspan(group * depth_, depth_));
    ++patches_;
  }
}

void Moments::addPatch(int64_t group, std::span<const float> patch) {
  for (int64_t row = 0; row < depth_; ++row) {
    const float value = patch[row];
    if (value == 0) continue;
    sums_[group * depth_ + row] += value;
    const int64_t inBlock = row % blockRows_;
    const float* others = &patch[row - inBlock];
    float* products = &products_[(group * depth_ + row) * blockRows_];
    for (int64_t i = 0; i <= inBlock; ++i) products[i] += value * others[i];
  }
}

}  // namespace ingot::quantizer
