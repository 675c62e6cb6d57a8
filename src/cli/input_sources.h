// Which file, or member of an archive, each of a model's inputs comes from.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ingot/array.h"
#include "ingot/compile.h"
#include "support/bytes.h"

namespace ingot::cli {

struct InputSource {
  /// For messages: the path, and the member's name if there is one.
  std::string label;
  SharedBytes file;
  std::shared_ptr<const NpzArchive> archive;
  size_t member = 0;
};

/// One for each input, in the model's order. An argument is NAME=FILE or FILE. Each input takes the file that names it,
/// or else an archive's member of its name, or else the next of the files and members that have no name.
std::vector<InputSource> findInputSources(const ModelInfo& model, const std::vector<std::string>& arguments);

}  // namespace ingot::cli
