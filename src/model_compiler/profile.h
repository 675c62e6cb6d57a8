// The file of tensors' ranges that model-profiler writes and -load-profile reads.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "ingot/glow_options.h"
#include "ingot/quantize.h"

namespace ingot::model_compiler {

/// Refuses now a file in the way that `writeProfile` would not replace.
void checkProfileReplaceable(const std::filesystem::path& file);
void writeProfile(const std::filesystem::path& file, const std::vector<TensorRange>& ranges, std::string_view version);

/// Ingot's names the model's tensors, and Glow's names the nodes of Glow's own graph.
class Profile {
 public:
  explicit Profile(const std::filesystem::path& file);

  bool isGlows() const { return isGlows_; }
  /// Tells under which names Glow's would have a tensor.
  void learn(const GlowTensor& tensor);
  /// Fills in the range, if the profile has it.
  bool find(TensorRange& tensor) const;

 private:
  struct Ends {
    double low = 0;
    double high = 0;
  };

  void read(std::string_view text);
  void add(const std::string& name, Ends ends);

  bool isGlows_ = true;
  /// By the name in the file. Glow's are also here under their names without the number that keeps them apart.
  std::map<std::string, Ends> entries_;
  /// For Glow's: the entry of each of the model's tensors.
  std::map<std::string, Ends> tensors_;
};

}  // namespace ingot::model_compiler
