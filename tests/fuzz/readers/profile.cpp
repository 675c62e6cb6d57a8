#include "model_compiler/profile.h"

#include <cmath>

#include "fuzz/readers.h"
#include "support/error.h"
#include "support/tool.h"

namespace ingot::fuzz {

void profile(Input input) {
  static const TemporaryFolder folder;
  model_compiler::Profile read(folder.write("profile.yaml", asText(input)));
  read.learn({.name = "x", .placeholder = "input", .results = {"absent:0", "x:0"}});
  read.learn({.name = "y", .results = {"conv:0"}});
  for (const char* name : {"x", "y", "input"}) {
    TensorRange range{name};
    if (read.find(range))
      ensure(std::isfinite(range.low) && std::isfinite(range.high) && range.low <= range.high, "it gives no range");
  }
}

}  // namespace ingot::fuzz
