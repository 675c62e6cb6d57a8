// The flags that fill in the public options, a file for each topic.
#pragma once

#include <functional>
#include <string>

#include "cli/command.h"
#include "ingot/compile.h"

namespace ingot::cli {

/// `options` gives those that the next flag is for.
void addModelFlags(Command& command, const std::function<ModelOptions&()>& options);
void addQuantizeFlags(Command& command, const std::function<ModelOptions&()>& options);
void addTargetFlags(Command& command, TargetOptions& target);
void addScheduleFlags(Command& command, CompileOptions& options);
void addMemoryFlags(Command& command, MemoryOptions& memory);
void addBundleFlags(Command& command, BundleOptions& bundle);
void addCustomBitcodeFlag(Command& command, ObjectOptions& object);
void addObjectFlags(Command& command, ObjectOptions& object);
void addDebugFlags(Command& command, DebugOptions& debug);

struct ModelArguments {
  std::string path;
  CompileOptions options;
};

/// MODEL, and the flags that bear on what it computes and how.
void addModelArguments(Command& command, ModelArguments& model);
/// Shows its progress, since quantising takes a while.
ParsedModel parse(const ModelArguments& model);

}  // namespace ingot::cli
