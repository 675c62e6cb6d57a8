// Several sums in fewer words than there are sums.
#pragma once

#include <vector>

#include "kernels/val.h"

namespace ingot {

/// Each word has one sum in its lower `bits`. The bits above those, taken from word to word, hold the other sums end to
/// end. So three sums of 21 bits fit two words, as a + 2^21 * c and b + 2^10 * c. That is linear, so words can be
/// multiplied and added in place of their sums, and may wrap on the way.
class SharedWords {
 public:
  /// In the end, each sum has a magnitude below 2^(bits - 1).
  SharedWords(int sums, int bits);

  int words() const { return words_; }
  /// The additions in `join`, each of which has a shift, and the operations in `split`.
  int additionsToJoin() const { return static_cast<int>(pieces_.size()); }
  int operationsToSplit() const;

  /// Of numbers, or of values in generated code.
  template <typename Integer>
  std::vector<Integer> join(const std::vector<Integer>& values) const {
    std::vector<Integer> words(values.begin(), values.begin() + words_);
    for (const auto [word, sum, shift] : pieces_) words[word] = words[word] + (values[sum] << shift);
    return words;
  }
  /// What a word starts from, so that no sum ends negative.
  int64_t start(int word) const { return join(std::vector(sums_, excess()))[word]; }
  /// Gives the sums, each with `excess` added.
  Vals split(std::span<const Val> words) const;
  int64_t excess() const { return pieces_.empty() ? 0 : int64_t{1} << (bits_ - 1); }

 private:
  /// A sum that lies above another, in part. Below `bits_`, its place is taken by bits that earlier words give.
  struct Piece {
    int word;
    int sum;
    int shift;
  };

  int sums_;
  int bits_;
  int words_;
  /// By word, and then by shift.
  std::vector<Piece> pieces_;
};

}  // namespace ingot
