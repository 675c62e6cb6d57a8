#include "cli/byte_count.h"
#include "cli/flags/flags.h"
#include "support/error.h"

namespace ingot::cli {

void addMemoryFlags(Command& command, MemoryOptions& memory) {
  command.addRepeatable(
      "--bank", "NAME=BYTES", "A bank of RAM to work in, fastest first, as in dtcm=64K",
      [&memory](const std::string& text) {
        const size_t equals = text.find('=');
        if (equals == std::string::npos) usageError("'{}' does not have the form NAME=BYTES", text);
        memory.banks.push_back({text.substr(0, equals), parseByteCount("--bank", text.substr(equals + 1))});
      });
  command.addByteCount("--stage-weights", "Read weights from a copy in so much RAM, which the application makes",
                       memory.stagingBytes);
  command.addSwitch("--port-pointers", "The entry takes a pointer to each input and output", memory.portPointers);
  command.addSwitch("--share-ports", "Let one entry's inputs and outputs lie on another's", memory.sharePorts);
}

}  // namespace ingot::cli
