#include "bundle/weights.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "lower/weights_hash.h"
#include "support/byte_order.h"
#include "support/error.h"

namespace ingot {
namespace {

constexpr size_t pieceBytes = 1 << 14;

void writeZeros(int64_t count, const ByteSink& sink) {
  static constexpr std::array<std::byte, 256> zeros{};
  for (; count > 0; count -= std::ssize(zeros)) sink(std::span(zeros).first(std::min(count, std::ssize(zeros))));
}

/// In the target's byte order.
void writeTensor(const Tensor& tensor, const Target& target, const ByteSink& sink) {
  const int size = sizeOf(tensor.dtype());
  const std::span<const std::byte> bytes = tensor.data().span();
  if (target.bigEndian == hostIsBigEndian) return sink(bytes);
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

/// From `position` on.
void writeImage(std::span<const Buffer* const> constants, int64_t position, int64_t bytes, const Target& target,
                const ByteSink& sink) {
  for (const Buffer* buffer : constants) {
    ensure(buffer->offset >= position, "two constants overlap");
    writeZeros(buffer->offset - position, sink);
    writeTensor(buffer->contents, target, sink);
    position = buffer->offset + buffer->contents.type().bytes();
  }
  ensure(position <= bytes, "a constant lies outside its region");
  writeZeros(bytes - position, sink);
}

std::vector<const Placeholder*> quantizedPortsOf(const Bundle& bundle) {
  std::vector<const Placeholder*> ports;
  for (const BundleEntry& entry : bundle.entries) {
    for (const auto* list : {&entry.program.inputs, &entry.program.outputs}) {
      for (const Placeholder& port : *list) {
        if (port.quantization) ports.push_back(&port);
      }
    }
  }
  return ports;
}

void writeWord(Scalar word, const Target& target, const ByteSink& sink) {
  writeTensor(Tensor::filled({}, word), target, sink);
}

/// All that follows the checksum.
void writeSummed(const Bundle& bundle, const ByteSink& sink) {
  int64_t position = preface::ports;
  for (const Placeholder* port : quantizedPortsOf(bundle)) {
    writeWord(Scalar::ofReal(DType::F32, port->quantization->scale), bundle.target, sink);
    writeWord(Scalar::ofInteger(DType::I32, port->quantization->zeroPoint), bundle.target, sink);
    position += preface::bytesOfPort;
  }
  writeImage(constantsOf(bundle), position, bundle.regions().flash(), bundle.target, sink);
}

}  // namespace

int64_t prefaceBytesOf(std::span<const Graph> graphs) {
  const auto isQuantized = [](const Port& port) { return port.quantization.has_value(); };
  int64_t ports = 0;
  for (const Graph& graph : graphs)
    ports += std::ranges::count_if(graph.inputs, isQuantized) + std::ranges::count_if(graph.outputs, isQuantized);
  return preface::ports + ports * preface::bytesOfPort;
}

std::optional<int64_t> offsetOfScale(const Bundle& bundle, const Placeholder& tensor) {
  const std::vector<const Placeholder*> ports = quantizedPortsOf(bundle);
  const auto found = std::ranges::find(ports, &tensor);
  if (!bundle.layoutId || found == ports.end()) return std::nullopt;
  return preface::ports + (found - ports.begin()) * preface::bytesOfPort;
}

std::vector<const Buffer*> constantsOf(const Bundle& bundle) {
  std::vector<const Program*> programs;
  for (const BundleEntry& entry : bundle.entries) programs.push_back(&entry.program);
  return storedConstants(programs);
}

void writeConstants(const Bundle& bundle, const ByteSink& sink) {
  if (!bundle.layoutId) return writeImage(constantsOf(bundle), 0, bundle.regions().flash(), bundle.target, sink);
  WeightsHash checksum;
  writeSummed(bundle, [&](std::span<const std::byte> piece) { checksum.add(piece); });
  writeWord(Scalar::ofBits(DType::U32, *bundle.layoutId), bundle.target, sink);
  writeWord(Scalar::ofBits(DType::U32, checksum.value()), bundle.target, sink);
  writeSummed(bundle, sink);
}

void writeConstants(const Program& program, const Target& target, const ByteSink& sink) {
  writeImage(storedConstants(std::array{&program}), 0, program.regions.flash(), target, sink);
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
