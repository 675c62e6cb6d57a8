#include "schedule/program_text.h"

#include <fmt/format.h>

namespace ingot {
namespace {

std::string toString(const View& view) {
  std::string text = fmt::format("@{}", view.buffer);
  if (view.offset != 0) text += fmt::format("+{}", view.offset);
  text += " " + toString(view.layout.type);
  if (view.layout.ring) {
    text += fmt::format(" ring of {}", view.layout.ring->rows);
  } else if (!view.layout.meets(LayoutNeed::Dense)) {
    text += " strides " + ingot::toString(view.layout.strides);
  }
  if (view.displacement) text += fmt::format(" displaced by @{}+{}", view.buffer, view.displacement->offset);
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
  if (call.stint && call.stint->rows < call.rows.size()) text += fmt::format(", in stints of {}", call.stint->rows);
  return text;
}

std::string firstLineOf(const Program& program, const Step& step) {
  if (const auto* call = std::get_if<Call>(&step.action)) {
    std::string text = fmt::format("layer {}", call->layer);
    for (const std::string& source : program.layers[call->layer].sources) text += fmt::format(" {:?}", source);
    return text + ": " + toString(*call) + (call->observation == Observation::Shown ? " observed" : "");
  }
  if (const auto* repeat = std::get_if<Repeat>(&step.action)) {
    return fmt::format("repeat {}{}{}", repeat->trips,
                       repeat->condition ? " while " + toString(*repeat->condition) : "",
                       repeat->counter ? " counting in " + toString(*repeat->counter) : "");
  }
  return "if " + toString(std::get<Branch>(step.action).condition);
}

}  // namespace

void Listing::addLine(const std::string& line) {
  text_ += line + '\n';
  ++lines_;
}

void Listing::add(const Program& program, const Remark& remark) {
  addLine("buffers");
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    addLine(fmt::format("  @{}: {} bytes at {}+{}{}", i, buffer.bytes, program.regions[buffer.region].name,
                        buffer.offset, buffer.name.empty() ? "" : fmt::format(" {:?}", buffer.name)));
  }
  addEntry("inference", program, program.inference, remark);
  if (!program.states.empty()) addEntry("reset", program, program.reset, remark);
}

void Listing::addEntry(const std::string& heading, const Program& program, const Block& block, const Remark& remark) {
  addLine(heading);
  const int first = lines_;
  addSteps(program, block, "  ", remark);
  addLine("  return");
  blocks_[&block] = {first, lines_};
}

void Listing::addSteps(const Program& program, const Block& block, const std::string& indent, const Remark& remark) {
  for (const Step& step : block) {
    addLine(indent + firstLineOf(program, step) + (remark ? remark(step) : ""));
    steps_[&step] = lines_;
    if (const auto* repeat = std::get_if<Repeat>(&step.action)) addSteps(program, repeat->body, indent + "  ", remark);
    if (const auto* branch = std::get_if<Branch>(&step.action)) {
      addSteps(program, branch->thenBlock, indent + "  ", remark);
      addLine(indent + "else");
      addSteps(program, branch->elseBlock, indent + "  ", remark);
    }
  }
}

std::string toString(const Layer& layer) {
  const std::string name = layer.sources.empty() ? "" : fmt::format("{:?}: ", layer.sources.back());
  return fmt::format("{}{} gives {}", name, layer.description, toString(layer.result));
}

std::string toString(const Program& program) {
  Listing listing;
  listing.add(program);
  return listing.text();
}

}  // namespace ingot
