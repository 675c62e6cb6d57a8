#include "kernels/generators.h"
#include "kernels/lanes.h"
#include "kernels/loops/lines.h"
#include "kernels/scalar/integer_ops.h"

namespace ingot {
namespace {

DType keyType(DType dtype) {
  return isFloat(dtype) || isSignedInteger(dtype) ? signedIntegerOfSize(sizeOf(dtype))
                                                  : unsignedIntegerOfSize(sizeOf(dtype));
}

/// An integer of the element's size that is larger for a better element. All NaNs are equal, and so are both zeros.
Val keyOf(Val x, bool largest) {
  const DType type = keyType(x.dtype());
  Val key = isFloat(x.dtype()) ? reinterpret(x, type) : convert(x, type);
  if (isFloat(x.dtype())) {
    const int64_t highest = Scalar::highest(type).integer();
    const Val size = key & highest;
    const Val isNan = size > Scalar::highest(x.dtype()).bits();
    key = select(isNan, like(key, highest), select(key < 0, like(key, 0) - size, size));
  }
  return largest ? key : key ^ -1;
}

struct Entry {
  Val key;
  Val index;

  Val isWorseThan(const Entry& other) const {
    return (key < other.key) | (equal(key, other.key) & (index > other.index));
  }
};

/// A binary heap with the worst entry on top, kept where the results will be.
class Heap {
 public:
  Heap(Val keys, int64_t keyStride, Val indices, int64_t indexStride)
      : keys_(keys), keyStride_(keyStride), indices_(indices), indexStride_(indexStride) {}

  Entry at(Val slot) const { return {load(keys_ + slot * keyStride_), load(indices_ + slot * indexStride_)}; }

  void set(Val slot, const Entry& entry) const {
    store(keys_ + slot * keyStride_, entry.key);
    store(indices_ + slot * indexStride_, entry.index);
  }

  void replaceTop(const Entry& entry, Val size) const {
    // The state is the empty slot and its first child, or `size` once the entry fits.
    const auto sink = [&](const Vals& state) {
      const Val right = min(state[1] + 1, size - 1);
      const Val child = select(at(right).isWorseThan(at(state[1])), right, state[1]);
      const Entry worst = at(child);
      const Val rises = worst.isWorseThan(entry);
      set(state[0], worst);
      return Vals{select(rises, child, state[0]), select(rises, child * 2 + 1, size)};
    };
    const Vals start{like(size, 0), like(size, 1)};
    set(size.builder->loopWhile(start, [&](const Vals& state) { return state[1] < size; }, sink)[0], entry);
  }

 private:
  Val keys_;
  int64_t keyStride_;
  Val indices_;
  int64_t indexStride_;
};

class TopKKernel final : public Kernel {
 public:
  TopKKernel(const Node& node, const KernelOptions& options)
      : Kernel(node, options),
        op_(*node.as<op::TopK>()),
        keyType_(keyType(node.operands[0].dtype())),
        ranksInOneWord_(sizeOf(keyType_) < 4 && node.operands[0].shape()[op_.axis] <= 1 << positionBits()),
        effort_(effortOf(sizeOf(keyType_) > 4 ? keyType_ : DType::I32, ranksInOneWord_ ? 4 : 20, options)) {
    addInput(node.operands[0]);
  }

  std::string description() const override { return op_.k == 1 ? "top_k, best only" : "top_k, heap"; }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const std::vector tensors{arguments.inputs[0], arguments.outputs[0], arguments.outputs[1]};
    const Shape& shape = tensors[0].layout.type.shape;
    LoopAxes others = axesOf(shape, tensors);
    const LoopAxis line = takeAxis(others, op_.axis);
    if (op_.k == 1) {
      forEachLines(shape, tensors, {op_.axis}, effort_, LineOrder::Any,
                   [&](const Lines& lines) { findBest(code, lines, line); });
    } else {
      forEachPosition(basesOf(tensors), simplified(others, tensors.size()),
                      [&](const Vals& pointers) { sortBest(code, pointers, line); });
    }
  }

 private:
  static Val elementAt(Val first, const LoopAxis& line, Val index) {
    return load(first + convert(index, first.builder->target().indexType) * line.strides[0]);
  }

  /// What an int32 has left beside a narrow key.
  int positionBits() const { return 31 - 8 * sizeOf(keyType_); }

  Val positionOfBest(const Lines& lines) const {
    const auto key = [&](const Piece& piece) { return keyOf(piece.load(0), op_.largest); };
    if (ranksInOneWord_) {
      const Val best = lines.fold(Scalar::lowest(DType::I32), integerMax, [&](const Piece& piece) {
        return (convert(key(piece), DType::I32) << positionBits()) - piece.positions();
      });
      return (like(best, 0) - best) & ((1 << positionBits()) - 1);
    }
    const Val best = lines.fold(Scalar::lowest(keyType_), integerMax, key);
    return lines.fold(Scalar::highest(DType::I32), integerMin, [&](const Piece& piece) {
      return select(equal(key(piece), best), piece.positions(), INT32_MAX);
    });
  }

  void findBest(CodeBuilder& code, const Lines& lines, const LoopAxis& line) const {
    const Val index = positionOfBest(lines);
    const Piece head = lines.head();
    head.store(2, index);
    for (int lane = 0; lane < head.lanes; ++lane) {
      const Vals pointers = advanced(head.pointers, {head.lanes, head.strides}, indexConstant(code, lane));
      store(pointers[1], elementAt(pointers[0], line, takeLanes(index, lane)));
    }
  }

  void sortBest(CodeBuilder& code, const Vals& pointers, const LoopAxis& line) const {
    const Heap heap(reinterpret(pointers[1], keyType_), line.strides[1], pointers[2], line.strides[2]);
    const Val top = indexConstant(code, 0);
    const Entry worstPossible{constant(code, Scalar::lowest(keyType_)), constant(code, Scalar::highest(DType::I32))};
    const auto upTo = [&](int64_t count, const std::function<void(Val)>& body) {
      forEachStep(code, {count, {}, line.length ? min(line.length, count) : Val()}, body);
    };
    const Val size = line.length ? min(line.length, op_.k) : indexConstant(code, op_.k);
    upTo(op_.k, [&](Val slot) { heap.set(slot, worstPossible); });
    upTo(line.extent, [&](Val i) {
      const Entry entry{keyOf(elementAt(pointers[0], line, i), op_.largest), convert(i, DType::I32)};
      when(heap.at(top).isWorseThan(entry), [&] { heap.replaceTop(entry, size); });
    });
    upTo(op_.k, [&](Val done) {
      const Val last = size - 1 - done;
      const Val index = heap.at(top).index;
      heap.replaceTop(heap.at(last), last);
      store(pointers[1] + last * line.strides[1], elementAt(pointers[0], line, index));
      store(pointers[2] + last * line.strides[2], index);
    });
  }

  op::TopK op_;
  DType keyType_;
  bool ranksInOneWord_;
  Effort effort_;
};

}  // namespace

std::unique_ptr<Kernel> makeTopKKernel(const Node& node, const KernelOptions& options) {
  return std::make_unique<TopKKernel>(node, options);
}

}  // namespace ingot
