#pragma once

#include <cstddef>
#include <unordered_map>

#include "graph/tensor.h"

namespace ingot {

/// Finds the constants that can lie at one address, whatever the target's byte order.
class ConstantIndex {
 public:
  /// The number that an equal constant was added with. If there is none, this one is added with `number`.
  int findOrAdd(const Tensor& contents, int number);

 private:
  struct Hash {
    size_t operator()(const Tensor& contents) const;
  };
  struct Equal {
    bool operator()(const Tensor& a, const Tensor& b) const;
  };

  std::unordered_map<Tensor, int, Hash, Equal> numbers_;
};

}  // namespace ingot
