#include "bundle/constant_list.h"

#include <map>

#include "bundle/weights.h"
#include "schedule/lifetimes.h"

namespace ingot {

std::vector<ListedConstant> listConstants(const Bundle& bundle) {
  std::map<int64_t, std::string> readerByOffset;
  for (const BundleEntry& entry : bundle.entries) {
    for (const Step* step : findLifetimes(entry.program).steps) {
      const Call* call = step ? std::get_if<Call>(&step->action) : nullptr;
      if (!call || entry.program.layers[call->layer].sources.empty()) continue;
      for (const View& input : call->inputs) {
        const Buffer& buffer = entry.program.buffers[input.buffer];
        if (!entry.program.isConstant(input.buffer)) continue;
        readerByOffset.try_emplace(buffer.offset, entry.program.layers[call->layer].sources.front());
      }
    }
  }
  std::vector<ListedConstant> list;
  for (const Buffer* buffer : constantsOf(bundle)) list.push_back({buffer, readerByOffset[buffer->offset]});
  return list;
}

}  // namespace ingot
