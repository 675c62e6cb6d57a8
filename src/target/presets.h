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

/// Code for an operating system is position independent. Unless the user names a processor too, Windows, macOS and
/// Emscripten get the instructions of their presets.
TargetSpec specOfTriple(const std::string& triple, bool namesProcessor);

/// An unknown name is a usage error.
const TargetSpec& presetNamed(std::string_view name);

}  // namespace ingot
