#pragma once

#include <map>
#include <string>
#include <string_view>

#include "support/error.h"

namespace ingot {

/// Whether the error says that Ingot lacks an operator, or one of its forms.
inline bool blamesOperator(const Error& error) {
  return error.kind() == Error::Kind::Unsupported && !dynamic_cast<const LimitError*>(&error);
}

/// Collects what a model needs and Ingot lacks, so that one run reports all of it.
class UnsupportedOperators {
 public:
  /// An operator's first node and reason serve as its example.
  void add(std::string_view operatorName, std::string_view node, std::string_view reason);
  bool empty() const { return entries_.empty(); }
  /// Throws one `Unsupported` error with a line for each operator.
  void throwIfAny() const;

 private:
  struct Entry {
    int count = 0;
    std::string node;
    std::string reason;
  };

  std::map<std::string, Entry> entries_;
};

}  // namespace ingot
