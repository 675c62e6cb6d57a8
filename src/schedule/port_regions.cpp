#include "schedule/port_regions.h"

#include "schedule/regions.h"
#include "support/arithmetic.h"
#include "support/error.h"
#include "support/limits.h"

namespace ingot {

void givePortsRegions(Program& program) {
  if (const size_t count = program.inputs.size() + program.outputs.size(); count > limits::portPointers) {
    overLimit("--port-pointers takes at most {} inputs and outputs, but the model has {}", limits::portPointers, count);
  }
  Regions& regions = program.regions;
  const auto moveOut = [&](const std::vector<Placeholder>& ports, AddressSpace::Keeps direction, const char* stem) {
    for (size_t i = 0; i < ports.size(); ++i) {
      if (ports[i].rows) continue;
      Buffer& buffer = program.buffers[ports[i].buffer];
      ensure(buffer.region == Region::Mutable && buffer.bytes == ports[i].type.bytes(), "a port shares its buffer");
      buffer.region = regions.next();
      buffer.offset = 0;
      const std::string parameter = stem + (ports.size() > 1 ? std::to_string(i) : "");
      regions.spaces.push_back(portSpace(buffer.region, direction, parameter, ports[i].type));
    }
  };
  moveOut(program.inputs, AddressSpace::Keeps::Input, "input");
  moveOut(program.outputs, AddressSpace::Keeps::Output, "output");
  regions[Region::Mutable].bytes = roundUp(placeInTurn(program, Region::Mutable), regions.alignment);
  locatePlaceholders(program);
}

}  // namespace ingot
