#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "graph/tensor.h"

namespace ingot::text {

/// A position in a text, which reads tokens and the values made of them. Cheap to copy, as a way to look ahead.
/// What it does not expect is refused as `Invalid`.
class Reader {
 public:
  explicit Reader(std::string_view text);

  /// Empty at the end.
  std::string_view peek(int ahead = 0) const;
  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  /// Steps over `close` and gives false, or steps over the comma that all items but the first have.
  bool nextItem(std::string_view close, bool first);
  [[noreturn]] void fail(std::string_view expected) const;

  int nextLine() const { return line_; }

  bool atNumber() const;
  bool atTensorType() const;

  /// A word that is no keyword.
  std::string name();
  std::string quoted();
  /// Of type bool, int64, uint64 or float64, as it is written.
  Scalar number();
  Scalar scalar(DType dtype);
  int64_t integer();
  Dims dims();
  DType dtype();
  TensorType tensorType();
  Tensor tensor();

 private:
  void advance();

  std::string_view token_;
  std::string_view rest_;
  int line_ = 1;
};

}  // namespace ingot::text
