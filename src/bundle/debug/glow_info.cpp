#include "bundle/debug/glow_info.h"

#include <algorithm>

#include <fmt/format.h>

#include "bundle/glow_types.h"
#include "bundle/names.h"

namespace ingot {
namespace {

using DumpForm = GlowDumpOptions::Format;

std::string typeTextOf(const ShownOperand& operand) {
  return glowTypeText(operand.type, operand.name ? operand.name->quantization : std::nullopt);
}

/// Such as Src, Weights, Src1; `word` is for those that are not constant.
std::string roleOf(std::span<const ShownOperand> operands, size_t position, std::string_view word) {
  const bool isConstant = operands[position].isConstant;
  const auto earlier = std::ranges::count(operands.first(position), isConstant, &ShownOperand::isConstant);
  return fmt::format("{}{}", isConstant ? "Weights" : word, earlier == 0 ? "" : std::to_string(earlier));
}

std::string operandLines(std::span<const ShownOperand> operands, std::string_view side, std::string_view word) {
  std::string text;
  for (size_t i = 0; i < operands.size(); ++i) {
    text += fmt::format("{}[{}] {:<10} {}\n", side, i, roleOf(operands, i, word) + ':', typeTextOf(operands[i]));
  }
  return text;
}

}  // namespace

std::string glowInstrumentInfo(std::span<const ShownLayer> layers) {
  std::string text;
  for (const ShownLayer& layer : layers) {
    text += fmt::format("ID   : {}\nKind : {} ({})\nName : {}\n{}{}\n", layer.id, layer.kindNumber, layer.kind,
                        legalIdentifier(layer.name), operandLines(layer.inputs, "Inp", "Src"),
                        operandLines(layer.outputs, "Out", "Dest"));
  }
  return text;
}

GlowDumps::GlowDumps(const GlowDumpOptions& options) : options_(options) {
  constexpr std::string_view formats[] = {"console", "bin", "txt", "rawbin", "rawtxt"};
  info_ = fmt::format("Format: {}\n", formats[static_cast<size_t>(options.format)]);
}

std::vector<OperandDump> GlowDumps::add(const ShownLayer& layer) {
  const std::string name = legalIdentifier(layer.name);
  const bool isBinary = options_.format == DumpForm::Bin || options_.format == DumpForm::RawBin;
  info_ += fmt::format("\nKind: {}\nName: {}\n", layer.kind, name);
  std::vector<OperandDump> dumps;
  const auto addSide = [&](std::span<const ShownOperand> operands, std::string_view word, std::string_view moment) {
    for (size_t i = 0; i < operands.size(); ++i) {
      const std::string role = roleOf(operands, i, word);
      const std::string file = fmt::format("data{:04}.{}", files_++, isBinary ? "bin" : "txt");
      info_ += fmt::format("[{}] {:<10} {}    {}\n", dumps.size(), role + ':', file, typeTextOf(operands[i]));
      const std::string path = options_.folder.empty() ? file : options_.folder + '/' + file;
      const std::string label = fmt::format("debug_print.{}.{}.{}.{}", moment, name, role, layer.kind);
      dumps.push_back({options_.format == DumpForm::Console ? "" : path, headingOf(label, operands[i])});
    }
  };
  addSide(layer.outputs, "Dest", "after");
  addSide(layer.inputs, "Src", "before");
  std::ranges::rotate(dumps, dumps.begin() + std::ssize(layer.outputs));
  return dumps;
}

std::string GlowDumps::headingOf(const std::string& label, const ShownOperand& operand) const {
  switch (options_.format) {
    case DumpForm::Console: return fmt::format("{}\nshape: ( {} )\n", label, fmt::join(operand.type.shape, " "));
    case DumpForm::Bin: return typeTextOf(operand);
    case DumpForm::Txt: return typeTextOf(operand) + '\n';
    default: return "";
  }
}

}  // namespace ingot
