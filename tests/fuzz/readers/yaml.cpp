#include "support/yaml.h"

#include "fuzz/readers.h"

namespace ingot::fuzz {

void yaml(Input input) { parseYaml(asText(input)); }

}  // namespace ingot::fuzz
