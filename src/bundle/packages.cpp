#include "bundle/packages.h"

#include <fmt/format.h>

#include "support/error.h"

namespace ingot {
namespace {

struct PackageFile {
  Package package;
  const char* name;
  /// Each has `{mark}`, by which it is known again.
  const char* text;
};

constexpr PackageFile packageFiles[] = {
    {Package::Zephyr, "zephyr/module.yml", "# {mark}\nname: {name}\nbuild:\n  cmake: .\n"},
    {Package::Zephyr, "CMakeLists.txt",
     "# {mark}\nzephyr_include_directories(.)\nzephyr_library()\nzephyr_library_sources({sources})\n"},
    {Package::EspIdf, "CMakeLists.txt", "# {mark}\nidf_component_register(SRCS {sources} INCLUDE_DIRS .)\n"},
    {Package::Arduino, "library.properties",
     "name={name}\nversion=1.0.0\nauthor=Ingot\nmaintainer=Ingot\nsentence={mark}\nparagraph=\n"
     "category=Data Processing\nurl=\narchitectures=*\nincludes={name}_instance.h\n"},
    {Package::PlatformIo, "library.json",
     R"({{
  "name": "{name}",
  "version": "1.0.0",
  "description": "{mark}",
  "build": {{"srcDir": ".", "includeDir": ".", "srcFilter": "-<*> {filter}"}}
}}
)"},
};

}  // namespace

CompileOptions withPackageNeeds(CompileOptions options) {
  if (options.bundle.package == Package::None) return options;
  std::vector<Emit>& emit = options.object.emit;
  if (emit.size() != 1 || (emit[0] != Emit::Object && emit[0] != Emit::Assembly && emit[0] != Emit::C))
    usageError("--package takes its code as assembly, or with --emit c as C");
  if (options.bundle.api == BundleApi::Dynamic) usageError("--package has a wrapper, so it needs the static API");
  if (emit[0] == Emit::Object) emit[0] = Emit::Assembly;
  options.bundle.wrapper = true;
  return options;
}

void addPackage(OutputFiles& files, const Bundle& bundle) {
  const std::string& name = bundle.name;
  const std::string mark = fmt::format("The bundle {}, as a library that Ingot wrote.", name);
  const auto isMarked = [&](std::string_view text) { return text.find(mark) != std::string_view::npos; };
  // Only a capital S gets the flags of the C compiler in all of these systems.
  const std::string assembly = name + "_code.S";
  files.retire(assembly, isMarked);
  for (const PackageFile& file : packageFiles) files.retire(file.name, isMarked);

  const Package package = bundle.options.bundle.package;
  if (package == Package::None) return;
  if (package == Package::PlatformIo && name == "library") usageError("--package platformio needs another --name");
  const bool isC = emits(bundle.options.object, Emit::C);
  if (!isC) files.add(assembly, fmt::format("/* {} */\n#include \"{}.s\"\n", mark, name));
  std::vector<std::string> sources{isC ? name + ".c" : assembly, name + "_instance.c"};
  for (const auto& [file, text] : bundle.debugging.files) {
    if (file.ends_with(".c")) sources.push_back(file);
  }
  for (const PackageFile& file : packageFiles) {
    if (file.package != package) continue;
    files.add(file.name, fmt::format(fmt::runtime(file.text), fmt::arg("mark", mark), fmt::arg("name", name),
                                     fmt::arg("sources", fmt::format("{}", fmt::join(sources, " "))),
                                     fmt::arg("filter", fmt::format("+<{}>", fmt::join(sources, "> +<")))));
  }
}

}  // namespace ingot
