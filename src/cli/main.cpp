// The commands' flags. CLI11 is slow to compile, so no other file includes it.
#include <algorithm>
#include <cstdio>
#include <new>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "cli/byte_count.h"
#include "cli/commands.h"
#include "cli/model_flags.h"
#include "cli/print.h"

namespace ingot::cli {
namespace {

constexpr int failureStatus = 1;
constexpr int usageStatus = 2;

/// A command whose arguments live as long as it does.
template <typename Arguments>
std::pair<CLI::App&, Arguments&> addCommand(CLI::App& app, const char* name, const char* description,
                                            void (*run)(const Arguments&)) {
  const auto arguments = std::make_shared<Arguments>();
  return {*app.add_subcommand(name, description)->callback([=] { run(*arguments); }), *arguments};
}

/// A flag that takes one of some words, and sets an enumeration.
template <typename Enum, typename Field>
void addChoice(CLI::App& command, const char* flag, Field& field,
               const std::vector<std::pair<std::string, Enum>>& words, const char* description) {
  std::vector<std::string> names;
  for (const auto& word : words) names.push_back(word.first);
  const auto set = [&field, words, names](const std::string& name) {
    field = words[std::ranges::find(names, name) - names.begin()].second;
  };
  command.add_option_function<std::string>(flag, set, description)
      ->check(CLI::IsMember(names).description(""))
      ->type_name(fmt::format("{}", fmt::join(names, "|")));
}

void addRepeatable(CLI::App& command, const char* flag, const char* form, const char* description,
                   const std::function<void(const std::string&)>& add) {
  const auto addAll = [add](const std::vector<std::string>& values) { std::ranges::for_each(values, add); };
  command.add_option_function<std::vector<std::string>>(flag, addAll, description)
      ->allow_extra_args(false)
      ->type_name(form);
}

void addByteCount(CLI::App& command, const char* flag, std::optional<int64_t>& field, const char* description) {
  const auto set = [&field, flag](const std::string& text) { field = parseByteCount(flag, text); };
  command.add_option_function<std::string>(flag, set, description)->type_name("BYTES");
}

void addModelFlags(CLI::App& command, ModelArguments& model) {
  command.add_option("MODEL", model.path, "An ONNX or TFLite file")->required()->type_name("");
  const auto into = [&model](auto add) { return std::bind_front(add, std::ref(model.options.model)); };
  addRepeatable(command, "--dim", "SYMBOL=N", "Fix a symbolic dimension", into(addDimension));
  addRepeatable(command, "--input-shape", "NAME=1x3x48x192", "Fix an input's shape", into(addInputShape));
  addRepeatable(command, "--input-value", "NAME=16000", "Turn an input into a constant", into(addInputValue));
  addRepeatable(command, "--state", "IN=OUT", "Keep an input and the output that feeds it inside the bundle",
                into(addState));
}

void addTargetFlags(CLI::App& command, TargetOptions& target) {
  using Abi = TargetOptions::FloatAbi;
  command.add_option("--target", target.preset, "One of `ingot targets` (default: host)")->type_name("PRESET");
  command.add_option("--triple", target.triple, "An LLVM target triple, in place of a preset")->type_name("TRIPLE");
  command.add_option("--cpu", target.cpu, "An LLVM CPU name")->type_name("CPU");
  command.add_option("--features", target.features, "LLVM features to turn on or off")->type_name("+A,-B");
  addChoice<Abi>(command, "--float-abi", target.floatAbi,
                 {{"soft", Abi::Soft}, {"softfp", Abi::SoftFp}, {"hard", Abi::Hard}}, "As GCC's -mfloat-abi");
}

void addCompileFlags(CLI::App& command, ModelArguments& model) {
  CompileOptions& options = model.options;
  addModelFlags(command, model);
  addTargetFlags(command, options.target);
  addChoice<Optimize>(command, "--optimize", options.optimize,
                      {{"speed", Optimize::Speed}, {"ram", Optimize::Ram}, {"size", Optimize::Size}},
                      "What matters most (default: speed)");
  addByteCount(command, "--ram-limit", options.ramLimit,
               "Take the fastest schedule that fits, stack included, as in 48K");
  command.add_option("--threads", options.threads, "Add an entry that divides large layers among N threads")
      ->check(CLI::Range(1, 64).description(""))
      ->type_name("N");
  command.add_flag_callback(
      "--overwrite-inputs", [&] { options.overwriteInputs = true; }, "Let an inference reuse its inputs' memory");
  command.add_flag_callback(
      "--keep-dead-channels", [&] { options.removeDeadChannels = false; }, "Compute even constant and unused channels");
  command.add_flag_callback(
      "--no-memory-reuse", [&] { options.reuseMemory = false; }, "Give every intermediate result its own memory");
}

void addInputFlag(CLI::App& command, std::vector<std::string>& inputs) {
  addRepeatable(command, "-i,--input", "[NAME=]FILE.npy", "An input, by name or in the model's order",
                [&inputs](const std::string& input) { inputs.push_back(input); });
}

void addStepsFlag(CLI::App& command, std::optional<int64_t>& steps) {
  command.add_option("--steps", steps, "Run N inferences, keeping the state; files have a leading axis of N")
      ->check(CLI::Range(1, 1 << 20).description(""))
      ->type_name("N");
}

void addCompile(CLI::App& app) {
  auto [command, arguments] = addCommand(app, "compile", "Compile a model into a bundle", compileCommand);
  command.add_option("-o,--output", arguments.folder, "The bundle's folder")->type_name("DIR");
  command.add_option("--name", arguments.name, "Of the files and the entry (default: the model file's)")
      ->type_name("NAME");
  addCompileFlags(command, arguments.model);
  addChoice<Stage>(command, "--dump", arguments.dump,
                   {{"imported", Stage::Imported},
                    {"graph", Stage::Graph},
                    {"program", Stage::Program},
                    {"llvm", Stage::Llvm},
                    {"asm", Stage::Assembly}},
                   "Print the model at one stage, and write no bundle");
  command.footer("Example: ingot compile net.tflite -o out --target cortex-m4");
}

void addInspect(CLI::App& app) {
  auto [command, arguments] =
      addCommand(app, "inspect", "Show a model's inputs, outputs and operators", inspectCommand);
  addModelFlags(command, arguments);
}

void addRun(CLI::App& app) {
  auto [command, arguments] = addCommand(app, "run", "Compile a model and run it, here or on an emulator", runCommand);
  addInputFlag(command, arguments.inputs);
  command.add_option("-o,--output", arguments.folder, "Save output0.npy, output1.npy, ... there instead of printing")
      ->type_name("DIR");
  addStepsFlag(command, arguments.steps);
  addCompileFlags(command, arguments.model);
  command.footer("Example: ingot run net.tflite --input features.npy");
}

void addProfile(CLI::App& app) {
  auto [command, arguments] = addCommand(app, "profile", "Show each layer's time or instructions", profileCommand);
  addInputFlag(command, arguments.inputs);
  addCompileFlags(command, arguments.model);
  command.footer("Example: ingot profile net.tflite --target cortex-m4");
}

void addVerify(CLI::App& app) {
  auto [command, arguments] = addCommand(app, "verify", "Check compiled code against the interpreter", verifyCommand);
  addInputFlag(command, arguments.inputs);
  addStepsFlag(command, arguments.steps);
  command.add_option("--seed", arguments.seed, "For the inputs, if none are given")->type_name("N");
  command.add_option("--tolerance", arguments.tolerance, "For floats, as a share of a tensor's largest magnitude")
      ->check(CLI::Range(0.0, 1.0).description(""))
      ->capture_default_str()
      ->type_name("X");
  addCompileFlags(command, arguments.model);
  command.footer("Example: ingot verify net.tflite --target cortex-m55");
}

void addPlan(CLI::App& app) {
  auto [command, arguments] = addCommand(app, "plan", "Give buffers with known lifetimes their offsets", planCommand);
  command.add_option("BUFFERS", arguments.path, "A CSV file with the columns id, lower, upper and size")
      ->required()
      ->type_name("");
  command.add_option("-o,--output", arguments.output, "Write the same columns, and offset")->type_name("FILE.csv");
  command.add_option("--svg", arguments.svg, "Draw the placement")->type_name("FILE.svg");
  addByteCount(command, "--capacity", arguments.capacity, "Fit into this much (default: as little as can be)");
  CLI::Option* steps = command.add_option("--steps", arguments.steps, "Bound the search (default: 1000000000)")
                           ->check(CLI::Range(int64_t{0}, int64_t{1} << 60).description(""))
                           ->type_name("N");
  command.add_flag("--online", arguments.online, "Allocate in order of time, and evict when full")->excludes(steps);
  command.footer("Example: ingot plan buffers.csv --capacity 64K -o placed.csv");
}

int report(std::string_view message, int status) {
  std::fflush(stdout);
  std::fputs(fmt::format("ingot: error: {}\n", printable(message, /*keepNewlines=*/true)).c_str(), stderr);
  return status;
}

int runCommandLine(int argc, char** argv) {
  CLI::App app("Ingot compiles a neural network into an object file, a C header and weights.", "ingot");
  app.set_version_flag("--version", "ingot " INGOT_VERSION);
  app.require_subcommand(0, 1);
  addCompile(app);
  addInspect(app);
  addRun(app);
  addProfile(app);
  addVerify(app);
  addPlan(app);
  app.add_subcommand("targets", "List the presets for --target")->callback(targetsCommand);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    return report(fmt::format("{} (see --help)", error.what()), usageStatus);
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return usageStatus;
  }
  return std::fflush(stdout) == 0 ? 0 : report("cannot write to standard output", failureStatus);
}

}  // namespace
}  // namespace ingot::cli

int main(int argc, char** argv) {
  using namespace ingot::cli;
  try {
    return runCommandLine(argc, argv);
  } catch (const ingot::Error& error) {
    return report(error.what(), error.kind() == ingot::Error::Kind::Usage ? usageStatus : failureStatus);
  } catch (const std::bad_alloc&) {
    return report("out of memory", failureStatus);
  } catch (const std::exception& error) {
    return report(error.what(), failureStatus);
  }
}
