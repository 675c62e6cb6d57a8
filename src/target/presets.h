#pragma once

#include <span>
#include <string>
#include <string_view>

#include "target/target.h"

namespace ingot {

struct Preset {
  TargetSpec spec;
  std::string description;
};

std::span<const Preset> presets();

/// An unknown name is a usage error.
const TargetSpec& presetNamed(std::string_view name);

}  // namespace ingot
