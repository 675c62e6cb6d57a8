#include "cli/flags/flags.h"

namespace ingot::cli {

void addTargetFlags(Command& command, TargetOptions& target) {
  using Abi = TargetOptions::FloatAbi;
  command.group = "Target";
  command.addText("--target", "PRESET", "One of `ingot targets` (default: host)", target.preset);
  command.addText("--triple", "TRIPLE", "An LLVM target triple, in place of a preset", target.triple);
  command.addText("--cpu", "CPU", "An LLVM CPU name", target.cpu);
  command.addText("--features", "+A,-B", "LLVM features to turn on or off", target.features);
  command.addChoice<Abi>("--float-abi", "As GCC's -mfloat-abi", target.floatAbi,
                         {{"soft", Abi::Soft}, {"softfp", Abi::SoftFp}, {"hard", Abi::Hard}});
}

}  // namespace ingot::cli
