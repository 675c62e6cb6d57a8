#include "bundle/weights.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "support/byte_order.h"
#include "support/error.h"

namespace ingot {
namespace {

constexpr size_t pieceBytes = 1 << 14;

void writeZeros(int64_t count, const ByteSink& sink) {
  static constexpr std::array<std::byte, 256> zeros{};
  for (; count > 0; count -= std::ssize(zeros)) sink(std::span(zeros).first(std::min(count, std::ssize(zeros))));
}

void writeSwapped(const Tensor& tensor, const ByteSink& sink) {
  const int size = sizeOf(tensor.dtype());
  const std::span<const std::byte> bytes = tensor.data().span();
  for (size_t done = 0; done < bytes.size(); done += pieceBytes) {
    const auto part = bytes.subspan(done, std::min(pieceBytes, bytes.size() - done));
    std::vector<std::byte> piece(part.begin(), part.end());
    swapByteOrder(piece, size);
    sink(piece);
  }
}

std::vector<const Buffer*> storedConstants(std::span<const Program* const> programs) {
  std::vector<const Buffer*> constants;
  for (const Program* program : programs) {
    for (const Buffer& buffer : program->buffers) {
      if (buffer.region == Region::Constants && buffer.contents.data().size() > 0) constants.push_back(&buffer);
    }
  }
  std::ranges::stable_sort(constants, {}, &Buffer::offset);
  const auto isShared = [](const Buffer* a, const Buffer* b) { return a->offset == b->offset && a->bytes == b->bytes; };
  constants.erase(std::unique(constants.begin(), constants.end(), isShared), constants.end());
  return constants;
}

void writeImage(std::span<const Buffer* const> constants, int64_t bytes, const Target& target, const ByteSink& sink) {
  const bool swaps = target.bigEndian != hostIsBigEndian;
  int64_t position = 0;
  for (const Buffer* buffer : constants) {
    ensure(buffer->offset >= position, "two constants overlap");
    writeZeros(buffer->offset - position, sink);
    swaps ? writeSwapped(buffer->contents, sink) : sink(buffer->contents.data().span());
    position = buffer->offset + buffer->contents.type().bytes();
  }
  ensure(position <= bytes, "a constant lies outside its region");
  writeZeros(bytes - position, sink);
}

}  // namespace

std::vector<const Buffer*> constantsOf(const Bundle& bundle) {
  std::vector<const Program*> programs;
  for (const BundleEntry& entry : bundle.entries) programs.push_back(&entry.program);
  return storedConstants(programs);
}

void writeConstants(const Bundle& bundle, const ByteSink& sink) {
  writeImage(constantsOf(bundle), bundle.bytesOf(Region::Constants), bundle.target, sink);
}

void writeConstants(const Program& program, const Target& target, const ByteSink& sink) {
  writeImage(storedConstants(std::array{&program}), program.regions[Region::Constants].bytes, target, sink);
}

void writeConstantsAsText(const Bundle& bundle, const ByteSink& sink) {
  constexpr size_t bytesPerLine = 20;
  constexpr size_t linesPerPiece = 2048;
  constexpr std::string_view digits = "0123456789ABCDEF";
  constexpr std::string_view item = " 0X00,";
  // Only the digits change from one piece to the next.
  std::string text;
  for (size_t i = 1; i <= linesPerPiece * bytesPerLine; ++i) text.append(item).append(i % bytesPerLine == 0, '\n');
  size_t length = 0;
  writeConstants(bundle, [&](std::span<const std::byte> bytes) {
    char* const start = text.data();
    size_t at = length;
    for (const std::byte byte : bytes) {
      const auto value = std::to_integer<size_t>(byte);
      start[at + 3] = digits[value / 16];
      start[at + 4] = digits[value % 16];
      at += item.size();
      if (start[at] == '\n') ++at;
      if (at < text.size()) continue;
      sink(asBytes(text));
      at = 0;
    }
    length = at;
  });
  text.resize(length);
  text += '\n';
  sink(asBytes(text));
}

}  // namespace ingot
