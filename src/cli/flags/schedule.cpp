#include "cli/flags/flags.h"
#include "support/limits.h"

namespace ingot::cli {

void addScheduleFlags(Command& command, CompileOptions& options) {
  command.group = "Speed and memory";
  command.addChoice<Optimize>("--optimize", "What matters most (default: speed)", options.optimize,
                              {{"speed", Optimize::Speed}, {"ram", Optimize::Ram}, {"size", Optimize::Size}});
  command.addByteCount("--ram-limit", "Take the fastest schedule that fits, stack included, as in 48K",
                       options.ramLimit);
  command.addByteCount("--flash-limit", "Take the fastest code that fits, constants included, as in 512K",
                       options.flashLimit);
  command.addRepeatable("--input-rows", "INPUT", "Ask the application for that input a few rows at a time",
                        [&options](const std::string& name) { options.inputRows.push_back(name); });
  command.addRepeatable("--output-rows", "OUTPUT", "Give the application that output a few rows at a time",
                        [&options](const std::string& name) { options.outputRows.push_back(name); });
  command.addInteger("--yield-every", "Give way to the application after at most N modelled cycles", 1, INT32_MAX,
                     [&options](int64_t cycles) { options.yieldCycles = cycles; });
  command.addInteger("--threads", "Add an entry that divides large layers among N threads", 1, limits::threads,
                     [&options](int64_t count) { options.threads = static_cast<int>(count); });
  command.addSwitch("--overwrite-inputs", "Let an inference reuse its inputs' memory", options.overwriteInputs);
  command.addSwitch("--ring-states", "Keep in rings the states that the model concatenates and slices",
                    options.ringStates);
  command.addSwitch("--keep-dead-channels", "Compute even constant and unused channels", options.removeDeadChannels,
                    false);
  command.addSwitch("--no-memory-reuse", "Give every intermediate result its own memory", options.reuseMemory, false);
  addMemoryFlags(command, options.memory);
}

}  // namespace ingot::cli
