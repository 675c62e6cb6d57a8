#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "ingot/array.h"
#include "ingot/compile.h"

namespace ingot::cli {

void addInputFlag(Command& command, std::vector<std::string>& files);
void addStepsFlag(Command& command, std::optional<int64_t>& steps);

/// A model's inputs, from .npy, .npz or raw files given as NAME=FILE or FILE. Each has one tensor for all steps, or one
/// for each along a leading axis; leading extents of 1 may be left out. Along an axis that varies, a file has the true
/// length.
class InputFiles {
 public:
  InputFiles(const ModelInfo& model, const std::vector<std::string>& files, int64_t steps);

  std::vector<Array> at(int64_t step) const;

 private:
  std::vector<TensorInfo> inputs_;
  /// For each input, the elements of one step or of all.
  std::vector<std::vector<std::byte>> elements_;
};

}  // namespace ingot::cli
