#include "cli/flags/flags.h"

namespace ingot::cli {

void addBundleFlags(Command& command, BundleOptions& bundle) {
  command.group = "Bundle";
  command.addChoice<BundleApi>("--api", "Give sizes and offsets as macros (default), or in NAME_config", bundle.api,
                               {{"static", BundleApi::Static}, {"dynamic", BundleApi::Dynamic}});
  command.addSwitch("--report", "Add NAME.html, a page that shows where flash and RAM go", bundle.report);
  command.addSwitch("--wrapper", "Add C for one instance with static buffers and typed arrays", bundle.wrapper);
  command.addChoice<Package>("--package", "Make the folder a library for this build system", bundle.package,
                             {{"zephyr", Package::Zephyr},
                              {"esp-idf", Package::EspIdf},
                              {"arduino", Package::Arduino},
                              {"platformio", Package::PlatformIo}});
  command.addSwitch("--embed-weights", "Put the weights into the object, as NAME_weights", bundle.weights.embed);
  command.addText("--weights-section", "NAME", "The section of the embedded weights", bundle.weights.section);
  command.addText("--code-section", "NAME", "The section of the code", bundle.codeSection);
  command.addSwitch("--no-weights-bin", "Leave out NAME.weights.bin", bundle.weights.binary, false);
  command.addSwitch("--no-weights-txt", "Leave out NAME.weights.txt", bundle.weights.text, false);
  command.addInteger("--alignment", "Align the regions, inputs and outputs to at least N bytes", 1, 1 << 30,
                     [&bundle](int64_t bytes) { bundle.alignment = bytes; });
  command.addSwitch("--verbose-header", "List the constants in the header too", bundle.verboseHeader);
  command.addRepeatable("--header-text", "TEXT", "Append a line to the header", [&bundle](const std::string& line) {
    bundle.headerText += (bundle.headerText.empty() ? "" : "\n") + line;
  });
}

}  // namespace ingot::cli
