#include "run/cycle_plugin.h"

#include <algorithm>
#include <filesystem>
#include <span>

#include "support/error.h"
#include "system/system.h"

namespace ingot {
namespace {

/// Beside the library that holds this code.
std::filesystem::path pluginFile() { return system::libraryFile().replace_filename("libingot-cycles.so"); }

/// In an option of QEMU's, a single comma ends the value.
std::string withCommasDoubled(std::string_view text) {
  std::string doubled;
  for (const char c : text) doubled.append(c == ',' ? 2 : 1, c);
  return doubled;
}

}  // namespace

std::vector<int64_t> runWithCyclePlugin(const Tool& qemu, const cycles::Request& request,
                                        const TemporaryFolder& folder) {
  const std::string file = folder.write("cycles.bin", {reinterpret_cast<const char*>(&request), sizeof request});
  Tool tool = folder.locate(qemu);
  tool.arguments =
      tool.arguments + Words{"-plugin", fmt::format("file={},request={}", withCommasDoubled(pluginFile().string()),
                                                    withCommasDoubled(file))};
  runTool(tool);

  const SharedBytes answer = readResult(tool.program, file);
  std::vector<int64_t> cycles(request.calls);
  if (answer.size() != cycles.size() * sizeof(int64_t)) systemError("{} gave back no cycles", tool.program);
  std::ranges::copy(answer.span(), std::as_writable_bytes(std::span(cycles)).begin());
  return cycles;
}

}  // namespace ingot
