#include <algorithm>

#include <llvm/Config/llvm-config.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>

#include "codegen/libraries.h"
#include "support/error.h"
#include "support/tool.h"

namespace ingot {
namespace {

bool isThisSystem(const llvm::Triple& triple) {
  const llvm::Triple host(llvm::sys::getProcessTriple());
  return triple.getArch() == host.getArch() && triple.getOS() == host.getOS() &&
         triple.getEnvironment() == host.getEnvironment();
}

/// A compiler's driver comes first, as it knows where the system's libraries are.
std::string findLinker(const llvm::Triple& triple) {
  Words candidates;
  if (isThisSystem(triple)) candidates = {"cc", "gcc"};
  if (triple.isOSLinux()) {
    const llvm::StringRef architecture = triple.isARM() || triple.isThumb() ? "arm" : triple.getArchName();
    candidates.push_back(fmt::format("{}-linux-{}-gcc", architecture.str(), triple.getEnvironmentName().str()));
  }
  const char* lld = triple.isWasm()               ? "wasm-ld"
                    : triple.isOSBinFormatMachO() ? "ld64.lld"
                    : triple.isOSBinFormatCOFF()  ? "lld-link"
                                                  : "ld.lld";
  candidates = candidates + Words{fmt::format("{}-{}", lld, LLVM_VERSION_MAJOR), lld};
  const auto found = std::ranges::find_if(candidates, isInstalled);
  if (found == candidates.end())
    systemError("a shared library needs a linker: install {}, or name one with --linker", lld);
  return *found;
}

/// The command line of one link, for a linker itself or a compiler's driver.
class Link {
 public:
  Link(const SharedLibraryJob& job, const llvm::Triple& triple, const std::filesystem::path& folder)
      : job_(job),
        triple_(triple),
        folder_(folder),
        program_(job.linker.program.empty() ? findLinker(triple) : job.linker.program) {}

  /// The library is last.
  Words fileNames() const {
    if (triple_.isWasm()) return {job_.name + ".wasm"};
    if (triple_.isOSBinFormatCOFF()) return {job_.name + ".dll.lib", job_.name + ".dll"};
    return {"lib" + job_.name + (triple_.isOSBinFormatMachO() ? ".dylib" : ".so")};
  }

  Tool command(const Words& objects) const {
    if (!isDriver()) return {.program = program_, .arguments = directArguments() + objects + job_.linker.arguments};
    Words words{"-shared", "-o", pathOf(fileNames().back())};
    if (isProgramLike(program_, "clang")) words.push_back("--target=" + triple_.str());
    for (const std::string& word : sharedArguments()) words = words + Words{"-Xlinker", word};
    words = words + objects + job_.linker.arguments;
    if (job_.needsLibm && !triple_.isOSBinFormatCOFF()) words.emplace_back("-lm");
    return {.program = program_, .arguments = words};
  }

 private:
  bool isDriver() const {
    const Words linkers{"ld", "ld64", "lld", "link", "mold"};
    return std::ranges::none_of(linkers, [&](const std::string& name) { return isProgramLike(program_, name); });
  }

  std::string pathOf(const std::string& file) const { return (folder_ / file).string(); }

  /// What the linker is told, whoever starts it.
  Words sharedArguments() const {
    const std::string library = fileNames().back();
    if (triple_.isOSBinFormatELF()) return {"-soname", library};
    if (triple_.isOSBinFormatMachO()) return {"-install_name", "@rpath/" + library, "-undefined", "dynamic_lookup"};
    const std::string imports = pathOf(fileNames().front());
    if (isDriver() && triple_.isOSCygMing()) return {"--out-implib", imports, "--no-insert-timestamp"};
    Words words{"/Brepro", "/implib:" + imports};
    for (const std::string& symbol : job_.exportedFunctions) words.push_back("/export:" + symbol);
    for (const std::string& symbol : job_.exportedData) words.push_back("/export:" + symbol + ",DATA");
    return words;
  }

  Words directArguments() const {
    const std::string output = pathOf(fileNames().back());
    if (triple_.isWasm()) return webExports() + Words{"--no-entry", "--stack-first", "--strip-all", "-o", output};
    if (triple_.isOSBinFormatELF()) return sharedArguments() + Words{"-shared", "-o", output};
    if (triple_.isOSBinFormatMachO()) return sharedArguments() + applePlatform() + Words{"-dylib", "-o", output};
    // Code with floats names _fltused, only to draw that part of the C library in. Here there may be none.
    const std::string prefix = triple_.getArch() == llvm::Triple::x86 ? "_" : "";
    return sharedArguments() +
           Words{"/dll", "/noentry", "/out:" + output,
                 fmt::format("/alternatename:{0}_fltused={0}{1}", prefix, job_.exportedFunctions[0])};
  }

  Words webExports() const {
    Words words{"--export=__heap_base"};
    for (const std::string& symbol : job_.exportedFunctions + job_.exportedData) words.push_back("--export=" + symbol);
    return words;
  }

  Words applePlatform() const {
    llvm::VersionTuple version = triple_.getOSVersion();
    if (triple_.isMacOSX()) triple_.getMacOSXVersion(version);
    const std::string number = std::max({version, triple_.getMinimumSupportedOSVersion()}).getAsString();
    std::string system = triple_.isMacOSX() ? "macos" : llvm::Triple::getOSTypeName(triple_.getOS()).str();
    if (triple_.isSimulatorEnvironment()) system += "-simulator";
    const bool isArm64 = triple_.getArch() == llvm::Triple::aarch64 && !triple_.isArm64e();
    return {"-arch", isArm64 ? "arm64" : triple_.getArchName().str(), "-platform_version", system, number, number};
  }

  const SharedLibraryJob& job_;
  const llvm::Triple& triple_;
  std::filesystem::path folder_;
  std::string program_;
};

}  // namespace

std::vector<CodeFile> linkSharedLibrary(const SharedLibraryJob& job, const llvm::Triple& triple) {
  const TemporaryFolder folder;
  Words objects;
  for (const CodeFile& object : job.objects) {
    objects.push_back(folder.write(fmt::format("{}.o", objects.size()), object.contents.text()));
  }

  const Link link(job, triple, folder.path());
  const Tool command = link.command(objects);
  runTool(command);
  std::vector<CodeFile> results;
  for (const std::string& name : link.fileNames()) {
    results.push_back({name, readResult(command.program, folder.path() / name)});
  }
  return results;
}

}  // namespace ingot
