// The small functions at the top of a C file.
#pragma once

#include <map>
#include <string>

#include "graph/scalar.h"

namespace ingot::c {

/// As the header has it: a bool is a byte, and a float16 its bits.
DType storedType(DType dtype);

/// Those that a file uses. Each of the functions that give a name also notes its definition.
class Helpers {
 public:
  std::string load(DType dtype, bool isAligned);
  std::string store(DType dtype, bool isAligned);
  std::string bitcast(DType from, DType to);
  std::string saturatingCast(DType from, DType to);
  std::string extreme(DType dtype, bool largest);
  std::string multiplyAdd(DType dtype);
  /// Of an int32, to the range of a narrower type.
  std::string saturate(DType narrow);
  /// One of the operations on the two halves of a word, by its name in the Arm C Language Extensions.
  std::string onHalves(const std::string& instruction);

  /// Those that `code` calls, with the macros that they need.
  std::string definitionsFor(std::string_view code) const;
  bool has(const std::string& name) const { return definitions_.contains(name); }

 private:
  std::string define(const std::string& result, std::string name, const std::string& parameters,
                     const std::string& body);

  std::map<std::string, std::string> definitions_;
};

/// Whether C source has the name as a whole word, other than in a comment, where the model's names stand.
bool mentions(std::string_view code, std::string_view name);

}  // namespace ingot::c
