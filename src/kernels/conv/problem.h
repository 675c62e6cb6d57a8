#pragma once

#include <array>
#include <optional>

#include "kernels/kernel.h"
#include "kernels/scalar/interval.h"

namespace ingot {

/// The elements that one output pixel reads in one group, in the filter's order: `rows` times `columns` runs of
/// `length` neighbours in memory.
struct PatchShape {
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t length = 0;

  int64_t runs() const { return rows * columns; }
  int64_t depth() const { return runs() * length; }
};

/// What a tile must know of the epilogue that follows it.
struct Finishing {
  /// Of the formula, the loads of its operands, and the store.
  double cyclesPerResult = 0;
  /// Those that the stream has for each channel, the bias among them.
  int constants = 1;
  /// Of an integer sum with its bias.
  std::optional<Interval> bounds;
  /// It starts by doubling the sum, as a requantisation may. A kernel can have that for nothing by doubling an operand.
  bool doublesSum = false;
};

/// A `Conv` or a `MatMul` as convolutions of images. A matrix product's image is its rows, under a 1x1 window.
///
/// Every operand has the result's rank. Its leading axes, of `outerShape`, count the images, and its last is the
/// channels.
struct ProductProblem {
  /// With `standUp`, an image of one row is taken as one column, so that it has rows to stream.
  ProductProblem(const Node& node, bool standUp);

  Shape outerShape;
  int rowAxis = 0;
  /// Without one, the image is one pixel wide.
  std::optional<int> columnAxis;

  int64_t height = 1;
  int64_t width = 1;
  int64_t channels = 0;
  int64_t outputHeight = 1;
  int64_t outputWidth = 1;
  int64_t outputChannels = 0;
  std::array<WindowAxis, 2> window;
  int64_t groups = 1;

  DType input;
  DType filter;
  /// Narrower than the node's where no sum can tell.
  DType accumulator;
  int64_t inputZero = 0;
  int64_t filterZero = 0;
  bool sparseFilter = false;
  /// [depth, outputChannels], if the filter is one constant for all images.
  std::optional<Tensor> weights;
  /// The weights are sealed, and with them the input's zero point: they are for packing, and not to choose by.
  bool isSealed = false;
  /// Of any partial sum, with or without the input's zero point.
  std::optional<Interval> sumBounds;
  Finishing finishing;
  /// Each block of the stream is copied to scratch, and read from there for many pixels.
  bool stagesWeights = false;
  /// The filter is computed at run time, and `weights` only stand in for it.
  bool packsFilter = false;
  /// The kernel has the inputs in scratch, dense and of their final type, and so has no band.
  bool isPrepared = false;
  /// The problems, this one among them, that are to pack the weights alike; none if it is free to choose.
  std::vector<ProductProblem> uses;
  /// Other products have the same weights but other constants. So the weights lie outside the stream, and the
  /// constants, which are then most of the flash, take their narrowest types.
  bool sharesWeights = false;

  int64_t groupChannels() const { return channels / groups; }
  int64_t groupOutputChannels() const { return outputChannels / groups; }
  int64_t pixels() const { return outputHeight * outputWidth; }
  PatchShape patch() const;
  int64_t groupWeightBytes() const { return patch().depth() * groupOutputChannels() * sizeOf(filter); }
  /// Whether a window reaches into the padding.
  bool isPadded() const;
  /// The same above or below the image.
  bool hasPaddedRows() const;
  /// What makes inputs of 8 bits signed, or unsigned, if it is added to them; 0 for any others.
  int64_t offsetToSigned() const { return input == DType::U8 ? -128 : 0; }
  int64_t offsetToUnsigned() const { return input == DType::I8 ? 128 : 0; }
  /// Whether the input's zero point is, or in another training may be, other than 0.
  bool hasInputZero() const { return inputZero != 0 || (isSealed && isInteger(input) && sizeOf(input) == 1); }
  /// Whether the input's zero point, times the sum of the weights, can go into the bias.
  bool foldsInputZero() const { return weights && isInteger(accumulator); }
  /// Of constant integer weights, less their zero point.
  std::optional<Interval> centredBounds() const;
  /// Whether the weights, less their zero point, are all values of an integer type.
  bool weightsFit(DType dtype) const;
  /// Bounds on the magnitude of each of those, which hold for any training if the weights are sealed.
  std::vector<int64_t> weightMagnitudes() const;
  /// The weights less their zero point.
  Tensor centredWeights(DType dtype) const;
  /// Narrow integer weights, with `offset` added to each.
  Tensor offsetWeights(DType dtype, int64_t offset) const;
  /// For each output channel, -zero times the sum of the centred integer weights in [first, first + count) of the
  /// depth. They wrap, as the sums do.
  std::vector<int64_t> zeroPointTerms(int64_t zero, int64_t first, int64_t count) const;

  /// Of each output channel's whole sum, with the input's zero point; none unless there are `sumBounds`.
  std::vector<Interval> channelBounds() const;
  /// Takes the weights for any values of the filter's type.
  void forgetWeightBounds() { weightBounds_ = boundsOf(filter); }
  /// The input rows that a range of output rows reads.
  Range inputRows(Range outputRows) const;
  /// One image of an operand, as [rows, columns, channels].
  Operand image(const Operand& operand, const Vals& outerIndices) const;
  /// Generates `body` for the indices of each image.
  void forEachImage(CodeBuilder& code, const std::function<void(const Vals&)>& body) const;
  /// For people, such as "conv 3x3/2".
  std::string describe(std::string_view kind) const;

 private:
  void readConv(const op::Conv& conv, bool standUp);
  void readMatMul(const Node& node);
  void boundSums();

  std::optional<Interval> weightBounds_;
};

/// Of a `Conv` or a `MatMul`.
const Product& productOf(const Node& node);

/// Whether the problem is of 8-bit inputs and constant weights that fit `weights`, summed in int32.
bool isByteProduct(const ProductProblem& problem, DType weights);
/// The same for int16 inputs.
bool isWordProduct(const ProductProblem& problem, DType weights);

}  // namespace ingot
