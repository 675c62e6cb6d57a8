#include <fmt/format.h>

#include "schedule/program.h"

namespace ingot {
namespace {

std::string_view nameOf(Region region) {
  return region == Region::Constants ? "constants" : region == Region::Mutable ? "mutable" : "activations";
}

std::string toString(const View& view) {
  std::string text = fmt::format("@{}", view.buffer);
  if (view.offset != 0) text += fmt::format("+{}", view.offset);
  text += " " + toString(view.layout.type);
  if (view.layout.ring) {
    text += fmt::format(" ring of {}", view.layout.ring->rows);
  } else if (!view.layout.meets(LayoutNeed::Dense)) {
    text += " strides " + ingot::toString(view.layout.strides);
  }
  if (!view.advance.empty()) text += " advance " + ingot::toString(view.advance);
  return text;
}

std::string toString(const std::vector<View>& views) {
  std::vector<std::string> texts;
  texts.reserve(views.size());
  for (const View& view : views) texts.push_back(toString(view));
  return fmt::format("{}", fmt::join(texts, ", "));
}

std::string toString(const Call& call) {
  std::string text =
      fmt::format("{} = {} ({})", toString(call.outputs), call.kernel->description(), toString(call.inputs));
  if (call.scratch) text += fmt::format(" scratch @{}", call.scratch->buffer);
  if (call.task) text += fmt::format(" task {} of {}", call.task->index + 1, call.task->count);
  if (call.task && call.kernel->rowAxis()) text += fmt::format(", rows [{}, {})", call.rows.begin, call.rows.end);
  if (const std::optional<Pace>& pace = call.pace) {
    text += fmt::format(" rows [{}, {}) {:+}, {} runs from trip {}", call.rows.begin, call.rows.end, pace->rowAdvance,
                        pace->runs, pace->start);
    if (pace->period > 1) text += fmt::format(" every {}", pace->period);
  }
  return text;
}

void print(const Block& block, int depth, std::string& text) {
  const auto line = [&](const std::string& content) { text += std::string(2 * depth, ' ') + content + "\n"; };
  for (const Step& step : block) {
    if (const auto* call = std::get_if<Call>(&step.action)) {
      line(toString(*call));
    } else if (const auto* repeat = std::get_if<Repeat>(&step.action)) {
      line(fmt::format("repeat {}{}{}", repeat->trips,
                       repeat->condition ? " while " + toString(*repeat->condition) : "",
                       repeat->counter ? " counting in " + toString(*repeat->counter) : ""));
      print(repeat->body, depth + 1, text);
    } else {
      const auto& branch = std::get<Branch>(step.action);
      line("if " + toString(branch.condition));
      print(branch.thenBlock, depth + 1, text);
      line("else");
      print(branch.elseBlock, depth + 1, text);
    }
  }
}

}  // namespace

std::string toString(const Program& program) {
  std::string text = "buffers\n";
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    text += fmt::format("  @{}: {} bytes at {}+{}", i, buffer.bytes, nameOf(buffer.region), buffer.offset);
    text += buffer.name.empty() ? "\n" : fmt::format(" {:?}\n", buffer.name);
  }
  text += "inference\n";
  print(program.inference, 1, text);
  if (!program.reset.empty()) {
    text += "reset\n";
    print(program.reset, 1, text);
  }
  return text;
}

}  // namespace ingot
