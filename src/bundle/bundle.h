#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "bundle/conventions.h"
#include "codegen/codegen.h"
#include "graph/port_labels.h"
#include "ingot/options.h"

namespace ingot {

struct BundleEntry {
  /// Its symbol; one that `legalBundleName` leaves alone.
  std::string name;
  /// As it was verified.
  const Program program;
  int64_t macs = 0;
  std::optional<QuantizationInfo> quantization;
  PortLabels labels;
};

/// What a bundle's files are made from.
struct Bundle {
  /// One that `legalBundleName` leaves alone.
  std::string name;
  /// At least one. Their programs share the regions.
  std::vector<BundleEntry> entries;
  Target target;
  CompileOptions options;
  Conventions conventions;
  /// It points into the entries, so a bundle is moved and never copied.
  Debugging debugging;
  /// If it is updatable.
  std::optional<uint32_t> layoutId;

  const Regions& regions() const { return entries.front().program.regions; }
  int64_t bytesOf(Region region) const { return regions()[region].bytes; }
  bool isDynamic() const { return options.bundle.api == BundleApi::Dynamic; }

  std::vector<EntryPoint> entryPoints() const;

  std::string configSymbol() const { return name + "_config"; }
  std::string weightsSymbol() const { return name + "_weights"; }
  std::string weightsCheckSymbol() const { return name + "_check_weights"; }
  /// Those that the object exports, its hooks, and those that the wrapper defines.
  std::vector<std::string> symbols() const;
};

/// Refuses options that contradict each other.
void checkBundleOptions(const CompileOptions& all, const Conventions& conventions);

Bundle makeBundle(std::string name, std::vector<BundleEntry> entries, Target target, CompileOptions options,
                  Conventions conventions = {});

/// A hash of the entries' code, whatever their names. Objects with the same code can use each other's weights.
uint32_t layoutIdOf(const Bundle& bundle);
/// Its `codeBytes` leave out embedded weights.
ObjectCode generateCode(const Bundle& bundle);
/// That code as `Emit::LlvmIr` or `Emit::Assembly`.
std::string generateText(const Bundle& bundle, Emit form);

std::string headerOf(const Bundle& bundle, const ObjectCode& code);
std::string manifestOf(const Bundle& bundle, const ObjectCode& code);

/// Writes all the files, or leaves the folder as it was. It replaces only what Ingot wrote, and none of `modelFiles`.
void writeBundle(const Bundle& bundle, const ObjectCode& code, const std::filesystem::path& folder,
                 std::vector<std::filesystem::path> modelFiles);

}  // namespace ingot
