// Kernels that work line by line, written once for both ways to vectorise them: along one line, or across several.
#pragma once

#include <functional>

#include "kernels/loops/effort.h"
#include "kernels/loops/nest.h"

namespace ingot {

/// The elements of each tensor that make one vector.
struct Piece {
  Vals pointers;
  /// From one lane to the next.
  Dims strides;
  int lanes = 1;
  /// Along the innermost axis of the line: the first lane's position, and what each further lane adds.
  Val position;
  int positionStep = 0;

  /// A scalar where the tensor is the same in all lanes.
  Val load(size_t tensor) const;
  /// The tensors from `first` on.
  Vals loadFrom(size_t first) const;
  void store(size_t tensor, Val x) const;
  /// As int32.
  Val positions() const;
};

/// The lines that are worked on at once. A value that belongs to a line, such as its sum, has a lane for each.
class Lines {
 public:
  using Combine = std::function<Val(Val, Val)>;

  /// `across` holds the number of lines and their distance; vectors run along a line if `alongLanes` is above 1.
  Lines(Vals pointers, LoopAxes axes, LoopAxis across, int alongLanes, const Effort& effort);

  /// The first element of each line.
  Piece head() const { return piece(pointers_, indexConstant(code(), 0), 1); }
  void forEach(const std::function<void(const Piece&)>& body) const;
  /// Combines the terms of each line, in any order.
  Val fold(Scalar identity, const Combine& combine, const std::function<Val(const Piece&)>& term) const;
  /// In order, for lines that `forEachLines` was told are sequential.
  void scan(Scalar start, const std::function<Val(Val, const Piece&)>& step) const;

  /// Whether whole lines fit in registers, one for each position.
  bool areShort() const;
  Vals loadAll(size_t tensor) const;
  void storeAll(size_t tensor, const Vals& values) const;

 private:
  CodeBuilder& code() const { return *pointers_.front().builder; }
  int count() const { return static_cast<int>(across_.extent); }
  Piece piece(const Vals& start, Val position, int length) const;
  /// Where the innermost axis has a run-time length: whole vectors, and then single elements.
  Vals walkLength(const Vals& start, const Vals& carried,
                  const std::function<Vals(const Piece&, const Vals&)>& body) const;

  Vals pointers_;
  LoopAxes outer_;
  LoopAxis inner_;
  LoopAxis across_;
  int alongLanes_;
  Effort effort_;
};

enum class LineOrder : uint8_t { Any, Sequential };

/// A line spans `lineAxes`, which rise. The first tensor's layout decides the order and the direction of the vectors.
void forEachLines(const Shape& shape, std::span<const Operand> tensors, const Dims& lineAxes, const Effort& effort,
                  LineOrder order, const std::function<void(const Lines&)>& body);

/// Long, dense lines along `axis` are each summed alone, and so in the same order however many there are.
std::optional<Partition> partitionOfLines(const Shape& shape, int axis);

}  // namespace ingot
