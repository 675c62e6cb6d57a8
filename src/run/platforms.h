#pragma once

#include "codegen/codegen.h"
#include "support/tool.h"

namespace ingot {

/// How to run an object as a program of its own, in a folder that holds it as model.o and the files of driver/.
/// The arguments are for `TemporaryFolder::locate`.
struct Platform {
  /// The platform's usual toolchain. It treats a warning as an error.
  Tool link;
  Tool run;
  bool hasLibm = true;
  /// Those of the link's arguments that choose the processor. Nothing unless it is a C compiler that links.
  std::optional<Words> processor = Words{};
};

/// Refuses a target that has no emulator, and a profile where instructions cannot be counted.
Platform platformFor(const Target& target, bool profile);

}  // namespace ingot
