#include "quantize/calibrate/samples.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>

#include "graph/random.h"
#include "graph/valid_part.h"
#include "quantize/floats.h"
#include "support/error.h"

namespace ingot::quantizer {
namespace {

void requireStored(bool holds) {
  if (!holds) systemError("cannot keep the samples in a temporary file: {}", std::strerror(errno));
}

}  // namespace

Samples::Samples(const Graph& graph) : hasState_(!graph.states.empty()), file_(std::tmpfile(), std::fclose) {
  requireStored(file_ != nullptr);
  for (const Port& input : graph.inputs) inputs_.push_back({input.name, input.value.type(), input.varying});
}

void Samples::add(std::span<const Tensor> inputs, bool beginsSequence) {
  requireStored(std::fputc(beginsSequence, file_.get()) != EOF);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor valid = validPart(inputs[i], inputs_, i, inputs);
    if (isFloat(inputs[i].dtype())) {
      const std::vector<float> values = floatsOf(valid);
      const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
      if (bad != values.end()) {
        invalid("the input '{}' has {} at element {}", inputs_[i].name,
                std::isnan(*bad) ? "NaN" : "an infinity, or a number too large for its type,", bad - values.begin());
      }
    }
    const op::Pad absent{Dims(valid.type().rank(), 0), {}, absentValue(valid.dtype())};
    const Tensor whole = valid.type() == inputs_[i].type ? valid : reference::pad(valid, absent, inputs[i].shape());
    const std::span<const std::byte> bytes = whole.data().span();
    if (count_ == 0) {
      first_.emplace_back(whole.type(), SharedBytes({bytes.begin(), bytes.end()}));
      inputs_[i].onlyValue = valid.uniformValue();
    } else if (whole != first_[i]) {
      allAlike_ = false;
      if (valid.uniformValue() != inputs_[i].onlyValue) inputs_[i].onlyValue.reset();
    }
    requireStored(bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) == 1);
  }
  ++count_;
}

std::vector<std::string> Samples::check() const {
  if (count_ == 0) invalid("there are no samples; a few hundred typical inputs do well");
  requireStored(std::fflush(file_.get()) == 0);
  if (!inputs_.empty() &&
      std::ranges::all_of(inputs_, [](const Input& input) { return input.onlyValue.has_value(); })) {
    invalid("the samples are constant: every value of the input '{}' is {}, which shows nothing of the model's ranges",
            inputs_[0].name, toString(*inputs_[0].onlyValue));
  }
  if (allAlike_ && count_ > 1) invalid("the samples are constant: all {} are the same", count_);

  std::vector<std::string> notes;
  for (const Input& input : inputs_) {
    if (!input.onlyValue || !isFloat(input.type.dtype)) continue;
    notes.push_back(
        fmt::format("the input '{}' is {} in all samples, so other values may be clipped; a state needs "
                    "--state, and a constant --input-value",
                    input.name, toString(*input.onlyValue)));
  }
  if (constexpr int64_t few = 16; count_ < few) {
    notes.push_back(fmt::format("{} too few to show the model's ranges; a few hundred do well",
                                count_ == 1 ? "1 sample is" : fmt::format("{} samples are", count_)));
  }
  return notes;
}

bool Samples::isHeldOut(int64_t sample) const {
  // The end of a sequence shows whether errors build up. A fixed place in each five might always be the same class.
  if (hasState_) return sample >= fittedCount();
  return sample / 5 < heldOutCount() && Random(sample / 5).integer(0, 4) == sample % 5;
}

Samples::Step Samples::read() const {
  Step step{.resets = std::fgetc(file_.get()) == 1};
  for (const Input& input : inputs_) {
    std::vector<std::byte> bytes(input.type.bytes());
    requireStored(bytes.empty() || std::fread(bytes.data(), bytes.size(), 1, file_.get()) == 1);
    step.inputs.emplace_back(input.type, SharedBytes(std::move(bytes)));
  }
  return step;
}

void Samples::forEach(Part part, const std::function<void(const Step&)>& visit, int64_t most) const {
  const bool wantsHeldOut = part == Part::HeldOut && heldOutCount() > 0;
  most = std::min(most, countOf(part));
  const int64_t spacing = hasState_ ? 1 : countOf(part) / most;
  requireStored(std::fseek(file_.get(), 0, SEEK_SET) == 0);
  for (int64_t sample = 0, inPart = 0, visited = 0; visited < most; ++sample) {
    Step step = read();
    step.resets = step.resets || sample == 0;
    if (isHeldOut(sample) == wantsHeldOut && inPart++ % spacing == 0) step.position = visited++;
    if (step.position || hasState_) withContext(fmt::format("sample {}", sample), [&] { visit(step); });
  }
}

Tensors runStep(const Executable& executable, const Samples::Step& step, std::span<const Tensor> inputs) {
  if (step.resets) executable.reset();
  return executable.run(inputs);
}

}  // namespace ingot::quantizer
