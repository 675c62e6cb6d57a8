#include "cli/inputs.h"

#include <algorithm>

#include "cli/input_sources.h"
#include "cli/messages.h"
#include "cli/print.h"
#include "support/error.h"

namespace ingot::cli {
namespace {

/// A user's array may leave out, or add, leading extents of 1.
bool equalButForLeadingOnes(std::span<const int64_t> a, std::span<const int64_t> b) {
  const auto start = [](auto shape) { return std::ranges::find_if(shape, [](int64_t extent) { return extent != 1; }); };
  return std::equal(start(a), a.end(), start(b), b.end());
}

constexpr int64_t mostSteps = 1 << 20;

/// For a file that holds `held` tensors, which is the wrong number.
std::string stepsHint(int64_t held) {
  return held > 1 && held <= mostSteps ? fmt::format("; --steps {} would run each in turn", held) : "";
}

/// The input as an array of that shape has it, where only the array can tell how long an axis is.
TensorInfo withLengthsOf(TensorInfo input, std::span<const int64_t> shape) {
  for (const VaryingAxis& varying : input.varying) {
    const auto fromEnd = std::ssize(input.shape) - varying.axis;
    const int64_t length = fromEnd > std::ssize(shape) ? 1 : *(shape.end() - fromEnd);
    int64_t& extent = input.shape[varying.axis];
    if (length < varying.least || length > extent) {
      invalid("it has the length {} where the input '{}' takes {} to {}", length, input.name, varying.least, extent);
    }
    input.bytes = extent == 0 ? 0 : input.bytes / extent * length;
    extent = length;
  }
  return input;
}

/// Raw bytes tell one length.
TensorInfo withLengthOfBytes(const TensorInfo& input, int64_t bytes) {
  if (input.varying.empty() || input.bytes == 0) return input;
  if (input.varying.size() > 1) invalid("several axes of the input '{}' vary, so it needs a .npy file", input.name);
  std::vector<int64_t> shape = input.shape;
  int64_t& extent = shape[input.varying[0].axis];
  extent = bytes / (input.bytes / extent);
  return withLengthsOf(input, shape);
}

std::vector<std::byte> arrayElements(const Array& array, const TensorInfo& input, int64_t steps) {
  const bool stacked = !array.shape.empty() && equalButForLeadingOnes(std::span(array.shape).subspan(1), input.shape);
  const bool fits = equalButForLeadingOnes(array.shape, input.shape) || (stacked && array.shape[0] == steps);
  if (!fits) {
    invalid("it holds {}, but the input '{}' is {}{}", typeText(array.dtype, array.shape), input.name,
            typeText(input.dtype, input.shape), stacked ? stepsHint(array.shape[0]) : "");
  }
  return convert(array, input.dtype).data;
}

std::vector<std::byte> rawElements(std::span<const std::byte> file, const TensorInfo& input, int64_t steps) {
  const int64_t size = std::ssize(file);
  const int64_t held = input.bytes > 0 && size % input.bytes == 0 ? size / input.bytes : 0;
  if (size != input.bytes && held != steps) {
    invalid("it is not a .npy or .npz file, and has {} bytes where the input '{}', {}, has {}{}", grouped(size),
            input.name, typeText(input.dtype, input.shape), grouped(input.bytes), stepsHint(held));
  }
  if (input.dtype == "bool" && std::ranges::any_of(file, [](std::byte byte) { return byte > std::byte{1}; })) {
    invalid("the input '{}' is bool, so each byte must be 0 or 1", input.name);
  }
  return {file.begin(), file.end()};
}

/// Enough for a header and the widest elements; and for a small array of the wrong shape to be described as that.
int64_t mostMemberBytes(const TensorInfo& input, int64_t steps) {
  constexpr int64_t allowance = 64 << 20;
  constexpr int64_t widestElement = 8;
  return allowance + std::min(input.bytes, int64_t{1} << 39) * widestElement * steps;
}

/// Gives `input` its true lengths.
std::vector<std::byte> readElements(const InputSource& source, TensorInfo& input, int64_t steps) {
  const std::span<const std::byte> file = source.file.span();
  if (arrayFormatOf(file) == ArrayFormat::Raw) {
    input = withLengthOfBytes(input, std::ssize(file) / steps);
    std::vector<std::byte> elements = rawElements(file, input, steps);
    // Nearly any file has the size of some length, such as a .wav or a .csv.
    if (!input.varying.empty()) {
      printNote(fmt::format("{} is not a .npy or .npz file, so its bytes are taken as {}{}", source.label,
                            typeText(input.dtype, input.shape), steps > 1 ? " for each step" : ""));
    }
    return elements;
  }
  const Array array =
      source.archive ? source.archive->read(source.member, mostMemberBytes(input, steps)) : decodeNpy(file);
  input = withLengthsOf(input, array.shape);
  return arrayElements(array, input, steps);
}

}  // namespace

InputFiles::InputFiles(const ModelInfo& model, const std::vector<std::string>& files, int64_t steps)
    : inputs_(model.inputs) {
  auto input = inputs_.begin();
  for (const InputSource& source : findInputSources(model, files)) {
    elements_.push_back(withContext(source.label, [&] { return readElements(source, *input++, steps); }));
  }
}

std::vector<Array> InputFiles::at(int64_t step) const {
  std::vector<Array> arrays;
  for (const TensorInfo& input : inputs_) {
    const std::vector<std::byte>& elements = elements_[arrays.size()];
    const auto first = elements.begin() + (std::ssize(elements) == input.bytes ? 0 : step * input.bytes);
    arrays.push_back({input.dtype, input.shape, {first, first + input.bytes}});
  }
  return arrays;
}

void addInputFlag(Command& command, std::vector<std::string>& files) {
  command.addRepeatable("-i,--input", "[NAME=]FILE",
                        "A .npy file, a .npz archive or raw bytes; by name, or in the model's order",
                        [&files](const std::string& file) { files.push_back(file); });
}

void addStepsFlag(Command& command, std::optional<int64_t>& steps) {
  command.addInteger("--steps", "Run N inferences, keeping the state; a file has one tensor for all, or N", 1,
                     mostSteps, [&steps](int64_t count) { steps = count; });
}

}  // namespace ingot::cli
