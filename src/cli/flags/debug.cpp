#include "cli/flags/flags.h"

namespace ingot::cli {

void addDebugFlags(Command& command, DebugOptions& debug) {
  command.group = "Debug";
  command.addSwitch("-g,--debug-info", "Write the program's text, and DWARF that refers to it", debug.debugInfo);
  command.addSwitch("--instrument", "Call the application before and after each layer", debug.instrument.enabled);
  command.addRepeatable("--instrument-only", "LAYER", "Instrument only the layers of this id, kind or name",
                        [&debug](const std::string& word) {
                          debug.instrument.enabled = true;
                          debug.instrument.only.push_back(word);
                        });
  command.addChoice<Callbacks>("--callbacks", "Whose convention they follow (default: ingot)", debug.callbacks,
                               {{"ingot", Callbacks::Ingot}, {"glow", Callbacks::Glow}});
  command.addSwitch("--trace", "Instrument, and write callbacks that print each layer", debug.trace);
  command.addText("--dump-tensors", "DIR", "Instrument, and write callbacks that save each operand there as .npy",
                  debug.tensorFolder);
}

}  // namespace ingot::cli
