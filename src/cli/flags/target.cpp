#include "cli/flags/flags.h"

namespace ingot::cli {

void addTargetFlags(Command& command, TargetOptions& target) {
  using Abi = TargetOptions::FloatAbi;
  using Relocation = TargetOptions::Relocation;
  using Model = TargetOptions::CodeModel;
  command.group = "Target";
  command.addText("--target", "PRESET", "The processor: one of `ingot targets` (default: host)", target.preset);
  command.addText("--triple", "TRIPLE", "An LLVM target triple, in place of a preset", target.triple);
  command.addText("--arch", "NAME", "As llc's -march: replaces the triple's architecture", target.architecture);
  command.addText("--cpu", "CPU", "An LLVM CPU name", target.cpu);
  command.addText("--features", "+A,-B", "LLVM features to turn on or off", target.features);
  command.addChoice<Abi>("--float-abi", "As GCC's -mfloat-abi", target.floatAbi,
                         {{"soft", Abi::Soft}, {"softfp", Abi::SoftFp}, {"hard", Abi::Hard}});
  command.addText("--abi", "NAME", "As GCC's -mabi, such as lp64d", target.abi);
  command.addChoice<Relocation>("--relocation-model", "Default: pic under an operating system, and otherwise static",
                                target.relocation, {{"static", Relocation::Static}, {"pic", Relocation::Pic}});
  command.addChoice<Model>("--code-model", "As GCC's -mcmodel", target.codeModel,
                           {{"tiny", Model::Tiny},
                            {"small", Model::Small},
                            {"kernel", Model::Kernel},
                            {"medium", Model::Medium},
                            {"large", Model::Large}});
}

}  // namespace ingot::cli
