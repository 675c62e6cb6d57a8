#include "import/tflite/blockwise.h"

#include "import/axes.h"
#include "import/block_product.h"
#include "import/tflite/constants.h"
#include "import/tflite/weights.h"

namespace ingot::tflite {
namespace {

const schema::Blockwise* blocksOf(const TensorInfo& tensor) {
  const schema::Quantization* quantization = tensor.stored->quantization();
  return quantization ? quantization->details_as_Blockwise() : nullptr;
}

Tensor blockwiseIntegers(TensorInfo tensor) {
  using enum schema::ElementType;
  const schema::ElementType type = tensor.stored->type();
  if (type != INT2 && type != INT4 && type != INT8) unsupported("'{}' has blocks, but no signed bytes", tensor.name);
  tensor.supportedEncoding = Encoding{tensor.name, DType::I8};
  return readConstant(tensor);
}

/// [N, K / block]
Tensor blockwiseScales(const Operation& op, const TensorInfo& matrix) {
  const schema::Blockwise& blocks = *blocksOf(matrix);
  // Writers say that there are none by -1, or by leaving the field out.
  if (blocks.zeroPoints() > 0) unsupported("the blocks of '{}' have zero points", matrix.name);
  if (blocks.size() < 1 || matrix.shape[1] % blocks.size() != 0)
    invalid("blocks of {} do not suit '{}', which is {}", blocks.size(), matrix.name, toString(matrix.shape));
  if (blocks.scales() < 0 || blocks.scales() >= std::ssize(op.tensors()))
    invalid("the scales of '{}' do not exist", matrix.name);
  const Tensor scales = readConstant(op.tensors()[blocks.scales()]);
  const Shape shape{matrix.shape[0], matrix.shape[1] / blocks.size()};
  if (!isFloat(scales.dtype()) || scales.elements() != elementCount(shape))
    invalid("scales of {} do not suit the blocks of '{}'", toString(scales.type()), matrix.name);
  return scales.reshaped(shape);
}

}  // namespace

bool isBlockwise(const Operation& op, int input) { return blocksOf(op.declared(input)) != nullptr; }

Value multiplyBlockwise(const Operation& op, Value rows, int input) {
  GraphBuilder& builder = op.builder;
  const TensorInfo& matrix = op.declared(input);
  if (!isFloat(rows.dtype())) unsupported("weights in blocks need float activations");
  const Tensor integers = blockwiseIntegers(matrix);
  const Tensor scales = blockwiseScales(op, matrix);
  const int64_t block = blocksOf(matrix)->size();
  if (canPackBlocks(builder, block, scales.dtype()) && integers.elements() > 0) {
    const int bits = matrix.stored->type() == schema::ElementType::INT8 ? 8 : matrix.bits();
    const Tensor zero = Tensor::filled({}, Scalar::ofInteger(DType::I8, 0));
    return multiplyByBlocks(builder, builder.cast(rows, DType::F32),
                            packBlocks(integers, scales, zero, bits, block, 1));
  }
  const Value reals = builder.map([](Expr x, Expr scale) { return cast(DType::F32, x) * cast(DType::F32, scale); },
                                  builder.constant(integers), repeatEach(builder, builder.constant(scales), 1, block));
  return multiplyRows(builder, rows, reals, Product{});
}

}  // namespace ingot::tflite
