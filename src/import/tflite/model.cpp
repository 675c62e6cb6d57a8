#include "import/tflite/model.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "import/input_options.h"
#include "support/error.h"
#include "support/limits.h"

namespace ingot::tflite {
namespace {

/// Packed integers are widened to a byte each, and bfloat16 to float32.
std::optional<DType> dtypeOf(schema::ElementType type) {
  using enum schema::ElementType;
  static const std::map<schema::ElementType, DType> dtypes = {
      {BOOL, DType::Bool},   {INT2, DType::I8},     {INT4, DType::I8},     {INT8, DType::I8},
      {INT16, DType::I16},   {INT32, DType::I32},   {INT64, DType::I64},   {UINT4, DType::U8},
      {UINT8, DType::U8},    {UINT16, DType::U16},  {UINT32, DType::U32},  {UINT64, DType::U64},
      {FLOAT16, DType::F16}, {FLOAT32, DType::F32}, {FLOAT64, DType::F64}, {BFLOAT16, DType::F32}};
  const auto found = dtypes.find(type);
  return found == dtypes.end() ? std::nullopt : std::optional(found->second);
}

template <typename Element>
size_t countOf(const flatbuffers::Vector<Element>* vector) {
  return vector ? vector->size() : 0;
}

class Reader {
 public:
  explicit Reader(const SharedBytes& file)
      : file_(file),
        root_(*schema::GetModel(file.data())),
        allowance_(std::min<size_t>(64 * file.size(), 64 * limits::entries)) {}

  std::vector<Subgraph> subgraphs() {
    if (root_.version() != 3) unsupported("version {} of the TFLite format is not supported", root_.version());
    if (countOf(root_.subgraphs()) == 0) invalid("the model has no graph");
    checkCounts();
    std::vector<Subgraph> all;
    for (const schema::Subgraph* stored : *root_.subgraphs()) all.push_back(subgraph(*stored));
    return all;
  }

  std::vector<Signature> signatures(const std::vector<Subgraph>& subgraphs) {
    std::vector<Signature> all;
    for (size_t i = 0; i < countOf(root_.signatures()); ++i) {
      const schema::Signature& stored = *root_.signatures()->Get(i);
      const std::string name = text(stored.name());
      if (stored.subgraph() >= subgraphs.size()) invalid("the signature '{}' has no subgraph", name);
      const Subgraph& owner = subgraphs[stored.subgraph()];
      all.push_back({name, static_cast<int>(stored.subgraph()), namedTensors(stored.inputs(), owner),
                     namedTensors(stored.outputs(), owner)});
    }
    return all;
  }

 private:
  void checkCounts() const {
    int64_t operators = 0;
    int64_t tensors = 0;
    for (const schema::Subgraph* stored : *root_.subgraphs()) {
      operators += countOf(stored->operators());
      tensors += countOf(stored->tensors());
    }
    if (operators > limits::nodes) unsupported("the model has more than {} nodes", limits::nodes);
    if (tensors > limits::entries) unsupported("the model has more than {} tensors", limits::entries);
  }

  /// A FlatBuffer may refer to one long list many times, which would make a small file take any amount of memory.
  void charge(size_t elements) {
    if (elements > allowance_) invalid("the model refers to the same lists too often");
    allowance_ -= elements;
  }

  std::string text(const flatbuffers::String* stored) {
    charge(countOf(stored));
    return stored ? stored->str() : "";
  }

  /// The verifier lets 8-byte elements lie on any multiple of 4.
  template <typename Element>
  std::vector<Element> list(const flatbuffers::Vector<Element>* stored) {
    charge(countOf(stored));
    std::vector<Element> elements(countOf(stored));
    if (!elements.empty()) std::memcpy(elements.data(), stored->Data(), elements.size() * sizeof(Element));
    for (Element& element : elements) element = flatbuffers::EndianScalar(element);
    return elements;
  }

  /// The name of a tensor that does not exist is left out, since the model runs without it.
  std::map<std::string, int> namedTensors(
      const flatbuffers::Vector<flatbuffers::Offset<schema::SignatureTensor>>* stored, const Subgraph& owner) {
    std::map<std::string, int> tensors;
    for (size_t i = 0; i < countOf(stored); ++i) {
      const schema::SignatureTensor& named = *stored->Get(i);
      if (named.tensor() < owner.tensors.size()) tensors.emplace(text(named.name()), static_cast<int>(named.tensor()));
    }
    return tensors;
  }

  std::vector<int> tensorIndices(const flatbuffers::Vector<int32_t>* stored, const Subgraph& owner, int lowest) {
    std::vector<int> indices = list(stored);
    for (const int index : indices) {
      if (index < lowest || index >= std::ssize(owner.tensors)) {
        invalid("tensor {} is referred to, but the graph has {} tensors", index, owner.tensors.size());
      }
    }
    return indices;
  }

  /// Bytes within the FlatBuffer or, with an offset above 1, after it.
  SharedBytes bytes(const flatbuffers::Vector<uint8_t>* inside, uint64_t offset, uint64_t size,
                    std::string_view what) const {
    if (offset <= 1)
      return inside ? file_.share(std::as_bytes(std::span(inside->data(), inside->size()))) : SharedBytes();
    if (offset > file_.size() || size > file_.size() - offset)
      invalid("{} lies outside the file, which may be truncated", what);
    return file_.share(file_.span().subspan(offset, size));
  }

  SharedBytes buffer(uint32_t index) const {
    if (index == 0) return {};
    if (index >= countOf(root_.buffers())) invalid("buffer {} does not exist", index);
    const schema::Buffer& stored = *root_.buffers()->Get(index);
    return bytes(stored.data(), stored.offset(), stored.size(), fmt::format("buffer {}", index));
  }

  std::optional<Encoding> encoding(const schema::Tensor& stored, const std::string& name) {
    const std::optional<DType> dtype = dtypeOf(stored.type());
    const schema::Quantization* quantization = stored.quantization();
    if (stored.type() == schema::ElementType::COMPLEX64)
      return Encoding{.tensor = name, .dtype = DType::U64, .complex = true};
    if (!dtype) return {};
    if (!quantization || !isInteger(*dtype)) return Encoding{name, *dtype};
    if (quantization->details_type() != schema::QuantizationDetails::NONE) return {};
    return Encoding{name, *dtype, list(quantization->scales()), list(quantization->zeroPoints()), quantization->axis()};
  }

  TensorInfo tensor(const schema::Tensor& stored, size_t index) {
    TensorInfo info{.name = text(stored.name()), .stored = &stored};
    if (info.name.empty()) info.name = fmt::format("tensor_{}", index);
    withContext(fmt::format("tensor '{}'", info.name), [&] {
      if (std::max(countOf(stored.shape()), countOf(stored.shapeSignature())) > limits::rank) {
        unsupported("its rank is above {}", limits::rank);
      }
      if (stored.externalBuffer() != 0) unsupported("its data is in another file");
      info.shape = toDims(stored.shape());
      info.signature = toDims(stored.shapeSignature());
      info.data = buffer(stored.buffer());
    });
    info.supportedEncoding = encoding(stored, info.name);
    return info;
  }

  std::string operatorName(uint32_t index) {
    if (index >= countOf(root_.codes())) invalid("operator code {} does not exist", index);
    const schema::OperatorCode& code = *root_.codes()->Get(index);
    // Older files fill in only the small field, and newer ones cap it.
    const auto builtin = std::max(code.builtin(), static_cast<schema::Builtin>(code.smallBuiltin()));
    if (builtin == schema::Builtin::CUSTOM) return fmt::format("CUSTOM:{}", text(code.customName()));
    const std::string_view name = schema::EnumNameBuiltin(builtin);
    return name.empty() ? fmt::format("BUILTIN_{}", static_cast<int>(builtin)) : std::string(name);
  }

  Subgraph subgraph(const schema::Subgraph& stored) {
    Subgraph graph;
    for (size_t i = 0; i < countOf(stored.tensors()); ++i)
      graph.tensors.push_back(tensor(*stored.tensors()->Get(i), i));
    graph.inputs = tensorIndices(stored.inputs(), graph, 0);
    graph.outputs = tensorIndices(stored.outputs(), graph, 0);
    for (size_t i = 0; i < countOf(stored.operators()); ++i) {
      const schema::Operator& op = *stored.operators()->Get(i);
      withContext(fmt::format("operator {}", i), [&] {
        graph.operators.push_back({operatorName(op.code()), tensorIndices(op.inputs(), graph, -1),
                                   tensorIndices(op.outputs(), graph, 0), tensorIndices(op.intermediates(), graph, 0),
                                   &op,
                                   bytes(op.customOptions(), op.largeCustomOptionsOffset(), op.largeCustomOptionsSize(),
                                         "the block of its options"),
                                   root_.codes()->Get(op.code())->version()});
      });
    }
    return graph;
  }

  const SharedBytes& file_;
  const schema::Model& root_;
  size_t allowance_;
};

/// Older converters state no ranks, and so do not tell a scalar from a tensor of any rank. Where no tensor has a shape
/// to show which kind wrote the file, a signature stands for a newer one.
void markOpenRanks(Model& model) {
  bool anyRank = false;
  bool anyShape = false;
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const TensorInfo& tensor : subgraph.tensors) {
      anyRank |= tensor.stored->hasRank();
      anyShape |= !tensor.shape.empty();
    }
  }
  if (!anyRank && (anyShape || model.signatures.empty())) return;
  for (Subgraph& subgraph : model.subgraphs) {
    for (TensorInfo& tensor : subgraph.tensors) tensor.rankIsOpen = tensor.shape.empty() && !tensor.stored->hasRank();
  }
}

Signature chooseSignature(const std::vector<Signature>& signatures, const std::string& wanted) {
  const auto found = wanted.empty() ? std::ranges::find(signatures, 0, &Signature::subgraph)
                                    : std::ranges::find(signatures, wanted, &Signature::name);
  if (found != signatures.end()) return *found;
  if (wanted.empty()) return {};
  std::set<std::string> names;
  for (const Signature& signature : signatures) names.insert(signature.name);
  refuseName("--signature", wanted, "signature", names);
}

bool anyBodyAssignsVariables(const Model& model) {
  const std::vector<Subgraph>& subgraphs = model.subgraphs;
  std::set<int> notBodies{model.chosen.subgraph};
  for (const Operator& op : model.main().operators) {
    if (const auto* options = op.stored->options_as_CallOnceOptions()) notBodies.insert(options->subgraph());
  }
  for (int index = 0; const Subgraph& subgraph : subgraphs) {
    const bool assigns = std::ranges::count(subgraph.operators, "ASSIGN_VARIABLE", &Operator::name) > 0;
    if (!notBodies.contains(index++) && assigns) return true;
  }
  return false;
}

}  // namespace

const Encoding& TensorInfo::encoding() const {
  if (supportedEncoding) return *supportedEncoding;
  if (dtypeOf(stored->type())) unsupported("'{}' is quantised by blocks or by a custom scheme", name);
  const std::string_view type = schema::EnumNameElementType(stored->type());
  unsupported("'{}' has elements of type {}", name,
              type.empty() ? std::to_string(static_cast<int>(stored->type())) : type);
}

int TensorInfo::bits() const {
  using enum schema::ElementType;
  const schema::ElementType type = stored->type();
  if (type == INT2) return 2;
  if (type == BFLOAT16) return 16;
  return type == INT4 || type == UINT4 ? 4 : 8 * sizeOf(encoding().dtype);
}

std::string variableNameOf(const schema::Operator& handle) {
  const auto* options = handle.options_as_VarHandleOptions();
  const auto text = [](const flatbuffers::String* stored) { return stored ? stored->str() : ""; };
  return options ? fmt::format("{}/{}", text(options->container()), text(options->name())) : "/";
}

const Subgraph& Model::subgraph(int index) const {
  if (index < 0 || index >= std::ssize(subgraphs)) invalid("subgraph {} does not exist", index);
  return subgraphs[index];
}

Model readModel(SharedBytes file, const std::string& signature) {
  if (reinterpret_cast<uintptr_t>(file.data()) % alignof(uint64_t) != 0) {
    file = SharedBytes(std::vector(file.span().begin(), file.span().end()));
  }
  // In a larger file, buffers follow the FlatBuffer.
  const size_t size = std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  // A table takes 4 bytes or more, so only a file that refers to the same ones again and again has more than this.
  const auto tables = static_cast<flatbuffers::uoffset_t>(size / 4);
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(file.data()), size, limits::nesting, tables);
  if (!schema::VerifyModelBuffer(verifier)) invalid("the TFLite file is truncated or corrupt");
  Reader reader(file);
  Model model{file, reader.subgraphs()};
  model.signatures = reader.signatures(model.subgraphs);
  model.chosen = chooseSignature(model.signatures, signature);
  model.bodiesAssignVariables = anyBodyAssignsVariables(model);
  markOpenRanks(model);
  return model;
}

}  // namespace ingot::tflite
