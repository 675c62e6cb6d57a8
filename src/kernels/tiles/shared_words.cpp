#include "kernels/tiles/shared_words.h"

#include <algorithm>

#include "support/arithmetic.h"

namespace ingot {

SharedWords::SharedWords(int sums, int bits)
    : sums_(sums), bits_(std::max(bits, 16)), words_(static_cast<int>(ceilDiv(sums * bits_, 32))) {
  const int spare = 32 - bits_;
  for (int sum = words_, position = 0; sum < sums; ++sum, position += bits_) {
    // A sum that starts a word is found with less work.
    const auto nextWord = static_cast<int>(roundUp(position, spare));
    if (nextWord + (sums - sum) * bits_ <= words_ * spare) position = nextWord;
    for (int word = position / spare; word * spare < position + bits_; ++word)
      pieces_.push_back({word, sum, bits_ + position - word * spare});
  }
}

int SharedWords::operationsToSplit() const {
  int operations = 0;
  for (const Piece& piece : pieces_) operations += piece.shift < bits_ ? 5 : 2;
  return operations;
}

Vals SharedWords::split(std::span<const Val> words) const {
  const int64_t mask = (int64_t{1} << bits_) - 1;
  Vals sums(words.begin(), words.end());
  sums.resize(sums_);
  for (size_t i = 0; i < pieces_.size(); ++i) {
    const auto [word, sum, shift] = pieces_[i];
    const bool isFirst = i == 0 || pieces_[i - 1].word != word;
    const bool isLast = i + 1 == pieces_.size() || pieces_[i + 1].word != word;
    const bool continues = shift < bits_;
    if (isFirst) sums[word] = (continues ? words[word] - (sums[sum] << shift) : words[word]) & mask;
    const Val above = isFirst && !continues ? words[word] : words[word] - sums[word];
    sums[sum] = asSigned(asUnsigned(above) >> shift);
    if (!isLast) sums[sum] = sums[sum] & mask;
  }
  return sums;
}

}  // namespace ingot
