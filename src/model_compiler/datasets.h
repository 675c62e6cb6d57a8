// The samples that -input-dataset names.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ingot/array.h"
#include "ingot/compile.h"

namespace ingot::model_compiler {

struct Dataset {
  std::string input;
  bool isText = false;
  /// One for each sample.
  std::vector<std::filesystem::path> files;

  /// From NAME,FORMAT,dir,FOLDER or NAME,FORMAT,file,LIST[,PREFIX].
  static Dataset parse(const std::string& flag);
  Array read(size_t sample, const TensorInfo& tensor) const;
};

}  // namespace ingot::model_compiler
