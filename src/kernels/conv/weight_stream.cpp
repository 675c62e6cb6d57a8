#include "kernels/conv/weight_stream.h"

#include <algorithm>

#include "kernels/conv/optimizer_hints.h"
#include "support/arithmetic.h"
#include "support/byte_order.h"

namespace ingot {
namespace {

int64_t sectionBytes(const Target& target, int64_t contentBytes) {
  const int vectorBytes = target.lanes(DType::I32) * sizeOf(DType::I32);
  return roundUp(contentBytes, target.core().runsFromFlash ? 4 : std::max(vectorBytes, 8));
}

}  // namespace

void StreamWriter::append(const Tensor& values, int64_t first, int64_t count, int64_t padded) {
  const int size = sizeOf(values.dtype());
  const std::byte* source = values.data().data() + first * size;
  bytes_.insert(bytes_.end(), source, source + count * size);
  if (target_.bigEndian != hostIsBigEndian) swapByteOrder(std::span(bytes_).last(count * size), size);
  if (padded > count) appendZeros(values.dtype(), padded - count);
}

void StreamWriter::append(Scalar value) { append(Tensor::filled({1}, value), 0); }

void StreamWriter::appendZeros(DType dtype, int64_t count) { bytes_.resize(bytes_.size() + count * sizeOf(dtype)); }

void StreamWriter::endSection() { bytes_.resize(sectionBytes(target_, size())); }

Tensor StreamWriter::finish() && { return tensorOfBytes(std::move(bytes_)); }

Tensor tensorOfBytes(std::vector<std::byte> bytes) {
  bytes.shrink_to_fit();
  const TensorType type{DType::U8, {std::ssize(bytes)}};
  return {type, SharedBytes(std::move(bytes))};
}

Val takeSection(Val& stream, DType dtype, int64_t elements) {
  const Val section = reinterpret(stream, dtype);
  stream = stream + sectionBytes(stream.builder->target(), elements * sizeOf(dtype));
  return section;
}

Val afterPadding(Val end, int64_t contentBytes) {
  return end + (sectionBytes(end.builder->target(), contentBytes) - contentBytes);
}

void forEachChannelBlock(int64_t channels, int block, Val stream, const std::function<Val(Val, int, Val)>& body) {
  CodeBuilder& code = *stream.builder;
  const Val end = indexConstant(code, roundDown(channels, block));
  const Vals after = code.loop(indexConstant(code, 0), end, block, {stream}, [&](Val first, const Vals& place) {
    return Vals{pinned(body(first, block, place[0]))};
  });
  if (const int rest = static_cast<int>(channels % block)) body(end, rest, after[0]);
}

}  // namespace ingot
