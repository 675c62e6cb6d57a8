#include "cli/byte_count.h"
#include "cli/flags/assignment.h"
#include "cli/flags/flags.h"

namespace ingot::cli {

void addMemoryFlags(Command& command, MemoryOptions& memory) {
  command.addRepeatable("--bank", "NAME=BYTES", "A bank of RAM to work in, fastest first, as in dtcm=64K",
                        [&memory](const std::string& text) {
                          const Assignment flag(text, "NAME=BYTES");
                          memory.banks.push_back({flag.name(), parseByteCount("--bank", flag.value())});
                        });
  command.addByteCount("--stage-weights", "Read weights from a copy in so much RAM, which the application makes",
                       memory.stagingBytes);
  command.addSwitch("--port-pointers", "The entry takes a pointer to each input and output", memory.portPointers);
  command.addSwitch("--share-ports", "Let one entry's inputs and outputs lie on another's", memory.sharePorts);
}

}  // namespace ingot::cli
