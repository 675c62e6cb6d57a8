#include "codegen/c/source.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include <fmt/format.h>

#include "codegen/c/builder.h"
#include "kernels/tiles/expansion.h"
#include "lower/weights_hash.h"
#include "support/error.h"
#include "support/identifier.h"

namespace ingot {
namespace {

class CModule final : public Module {
 public:
  CModule(c::File& file, const CodegenOptions& options) : file_(file), marksConstants_(options.marksConstants) {}

  Function declare(const std::string& name, const Prototype& prototype, const Target&) override {
    c::FunctionHead& head = heads_.emplace_back(c::FunctionHead{name.empty() ? "" : freeName(name), prototype});
    constexpr std::string_view qualifier = "const ";
    for (std::string& declaration : head.prototype.declarations) {
      if (!marksConstants_ && declaration.starts_with(qualifier)) declaration.erase(0, qualifier.size());
    }
    return {&head};
  }

  std::unique_ptr<FunctionBuilder> define(Function function, const Target& target) override {
    return std::make_unique<c::Builder>(*static_cast<c::FunctionHead*>(function.handle), target, file_);
  }

  Function share(FunctionBuilder& kernel, const std::string& name) override {
    const auto& code = static_cast<c::Builder&>(kernel);
    const auto [known, isNew] = kernels_.try_emplace(code.definition(), &code.head());
    if (isNew) {
      code.head().name = freeName(name);
      code.publish();
    }
    return {known->second};
  }

  void defineChooser(Function, std::span<const Target>) override { internalError("C has no variants"); }
  std::unique_ptr<SourceLines> describe(FunctionBuilder&, const Export&) override { return nullptr; }

  void checkNames() const {
    for (const std::string& name : names_) {
      if (file_.imports.contains(name) || file_.helpers.has(name))
        usageError("the bundle cannot define '{}', which has another use in its C file", name);
    }
    for (const std::string& name : file_.imports) {
      if (file_.helpers.has(name)) usageError("a function of yours cannot be named '{}' with --emit c", name);
    }
  }

 private:
  std::string freeName(const std::string& wanted) {
    std::string name = legalIdentifier(wanted);
    for (int number = 2; !names_.insert(name).second; ++number)
      name = fmt::format("{}_{}", legalIdentifier(wanted), number);
    return name;
  }

  c::File& file_;
  bool marksConstants_;
  std::deque<c::FunctionHead> heads_;
  std::set<std::string> names_;
  /// By their definitions.
  std::unordered_map<std::string, c::FunctionHead*> kernels_;
};

void checkOptionsOfC(const CodegenOptions& options) {
  const ObjectOptions& object = options.object;
  const auto hasSection = [](const DataSymbol& symbol) { return !symbol.section.empty(); };
  const auto isGiven = [](const OutsideTool& tool) { return !tool.program.empty() || !tool.arguments.empty(); };
  const std::pair<bool, const char*> conflicts[] = {
      {std::ranges::count(object.emit, Emit::C) < std::ssize(object.emit),
       "other forms, since its kernels are chosen for C"},
      {!object.extraObjects.empty() || !object.customBitcode.empty(),
       "objects or bitcode; compile them beside the file"},
      {isGiven(object.optimizer) || isGiven(object.compiler) || isGiven(object.linker),
       "outside tools, since nothing is compiled"},
      {object.hideSymbols, "--hide-symbols; give your own compiler -fvisibility=hidden"},
      {options.debug.source.has_value(), "debug information; give your own compiler -g"},
      {!options.codeSection.empty() || std::ranges::any_of(options.data, hasSection),
       "sections, which C cannot name; place the file in your linker's script"},
  };
  for (const auto& [isThere, what] : conflicts) {
    if (isThere) usageError("--emit c cannot be combined with {}", what);
  }
}

}  // namespace

Target targetOfC(Target target) {
  std::erase_if(target.features, [](std::string_view feature) {
    constexpr std::string_view families[] = {"sse", "avx", "f16c", "neon", "dotprod", "mve", "fp16", "simd128"};
    return feature == "v" ||
           std::ranges::any_of(families, [&](std::string_view family) { return feature.starts_with(family); });
  });
  target.features.emplace(expandTilesFeature);
  return target;
}

ObjectCode generateC(std::span<const EntryPoint> entries, const Target& target, const CodegenOptions& options) {
  checkOptionsOfC(options);
  c::File file;
  CModule module(file, options);
  lowerEntries(entries, {&target, 1}, options.name, options.weightsCheck, options.debug, module);
  module.checkNames();

  std::string text = file.text(target, options);
  ObjectCode code{.libmFunctions = {file.libmFunctions.begin(), file.libmFunctions.end()}, .stackIsKnown = false};
  if (options.stamped) {
    code.stamp = fmt::format("{}_object_{:08x}", options.name, WeightsHash::of(text));
    text += fmt::format("\nvoid {0}(void);\nvoid {0}(void) {{}}\n", code.stamp);
  }
  const std::span<const std::byte> bytes = asBytes(text);
  code.file = SharedBytes({bytes.begin(), bytes.end()});
  code.files = {{options.name + ".c", code.file}};
  return code;
}

}  // namespace ingot
