// What Glow's bundles have that Ingot's own do not.
#pragma once

#include <string>

#include "bundle/bundle.h"

namespace ingot::glow {

/// Only Glow's macros, and comments with the keys that scripts written for Glow look for.
std::string describeLayout(const Bundle& bundle);

/// Calls these two, which this file explains.
inline constexpr const char* beforeSymbol = "glow_instrument_before";
inline constexpr const char* afterSymbol = "glow_instrument_after";
inline constexpr const char* callbackInfoFile = "instrument-ir.info";
Instrument callbacks(const LayerChoice& choice, bool infoIsInBundle);

/// The object itself prints or saves its layers' operands. This file lists those that it saves.
inline constexpr const char* dumpInfoFile = "instrument-debug.info";
Instrument dumps(const GlowDumpOptions& options);

}  // namespace ingot::glow
