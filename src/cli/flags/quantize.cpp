#include "cli/flags/flags.h"
#include "support/error.h"
#include "support/number.h"

namespace ingot::cli {
namespace {

double decibelsIn(const std::string& text) {
  const std::optional value = numberIn<double>(text);
  if (!value) usageError("--min-snr takes a number of decibels, such as 30, not '{}'", text);
  return *value;
}

}  // namespace

void addQuantizeFlags(Command& command, const std::function<ModelOptions&()>& options) {
  const std::string group = std::exchange(command.group, "Quantising");
  command.addRepeatable("--quantize", "int8|int16", "Quantise a float model, with activations of this type",
                        [=](const std::string& word) {
                          const bool isWide = choose("--quantize", word, {"int8", "int16"}) == 1;
                          options().quantize.type = isWide ? Quantize::Int16 : Quantize::Int8;
                        });
  command.addRepeatable("--calibration", "PATH", "Typical inputs: an .npz or .npy file, or a folder of them",
                        [=](const std::string& path) { options().quantize.calibration = path; });
  command.addRepeatable("--weight-bits", "8|4", "The size of the weights (default: 8)", [=](const std::string& word) {
    options().quantize.weightBits = choose("--weight-bits", word, {"8", "4"}) == 0 ? 8 : 4;
  });
  command.addRepeatable("--min-snr", "DB", "Give layers more bits until each output has this signal-to-noise ratio",
                        [=](const std::string& text) { options().quantize.minSnr = decibelsIn(text); });
  command.addRepeatable("--keep-float", "NAME", "Leave a layer in float: by name, PREFIX* or kind",
                        [=](const std::string& name) { options().quantize.keepFloat.push_back(name); });
  command.group = group;
}

}  // namespace ingot::cli
