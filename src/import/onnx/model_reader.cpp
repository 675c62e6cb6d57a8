// Field numbers are those of onnx.proto.
#include "import/onnx/model_reader.h"

#include "import/onnx/node_order.h"
#include "import/onnx/wire.h"
#include "support/limits.h"

namespace ingot::onnx {
namespace {

std::string_view readDomain(Message& message) {
  const std::string_view domain = readBytes(message);
  return domain == "ai.onnx" ? "" : domain;
}

void readOpset(Message message, Opsets& opsets) {
  std::string_view domain;
  int64_t version = 0;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case delimited(1): domain = readDomain(message); break;
      case varint(2): version = message.get_int64(); break;
      default: message.skip();
    }
  }
  opsets[domain] = version;
}

std::string_view findBytes(std::string_view bytes, uint32_t field) {
  Message message = messageOf(bytes);
  return message.next(field, protozero::pbf_wire_type::length_delimited) ? readBytes(message) : "";
}

TensorProto denseTensor(std::string_view bytes) { return {findBytes(bytes, 8), bytes, false}; }
TensorProto sparseTensor(std::string_view bytes) { return {findBytes(findBytes(bytes, 1), 8), bytes, true}; }

DimensionProto readDimension(Message message) {
  DimensionProto dimension;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint(1): dimension.extent = message.get_int64(); break;
      case delimited(2): dimension.symbol = readBytes(message); break;
      default: message.skip();
    }
  }
  return dimension;
}

[[noreturn]] void tooManyNodes() { unsupported("the model has more than {} nodes", limits::nodes); }

/// Far quicker than reading them.
void checkNodeCount(std::string_view graph) {
  int64_t nodes = 0;
  for (Message message = messageOf(graph); message.next(1); message.skip()) {
    if (++nodes > limits::nodes) tooManyNodes();
  }
}

/// Counts what it reads, so that a small file cannot ask for much memory or stack.
class ModelReader {
 public:
  ModelProto readModel(Message message) {
    ModelProto model;
    bool hasGraph = false;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case delimited(2): model.producer = readBytes(message); break;
        case delimited(7):
          model.graph = readGraph(message.get_message());
          hasGraph = true;
          break;
        case delimited(8): readOpset(message.get_message(), model.opsets); break;
        case delimited(25): model.functions.push_back(readFunction(message.get_message())); break;
        default: message.skip();
      }
    }
    if (!hasGraph) invalid("the ONNX model has no graph");
    return model;
  }

 private:
  void countEntry() {
    if (++entries_ > limits::entries)
      unsupported("the model has more than {} tensors, attributes and names", limits::entries);
  }

  FunctionProto readFunction(Message message) {
    FunctionProto function;
    countEntry();
    while (message.next()) {
      countEntry();
      switch (message.tag_and_type()) {
        case delimited(1): function.name = readBytes(message); break;
        case delimited(4): function.body.inputs.push_back({readBytes(message)}); break;
        case delimited(5): function.body.outputs.push_back({readBytes(message)}); break;
        case delimited(7): function.body.nodes.push_back(readNode(message.get_message())); break;
        case delimited(9): readOpset(message.get_message(), function.opsets); break;
        case delimited(10): function.domain = readDomain(message); break;
        case delimited(11): function.defaults.push_back(readAttribute(message.get_message())); break;
        case delimited(12): function.body.valueInfo.push_back(readPort(message.get_message())); break;
        case delimited(13): function.overload = readBytes(message); break;
        default: message.skip();
      }
    }
    withContext(fmt::format("function '{}'", function.name), [&] { orderNodes(function.body); });
    return function;
  }

  GraphProto readGraph(Message message) {
    if (depth_++ > limits::nesting) unsupported("graphs are nested more than {} deep", limits::nesting);
    GraphProto graph;
    while (message.next()) {
      countEntry();
      switch (message.tag_and_type()) {
        case delimited(1): graph.nodes.push_back(readNode(message.get_message())); break;
        case delimited(5): graph.initializers.push_back(denseTensor(readBytes(message))); break;
        case delimited(11): graph.inputs.push_back(readPort(message.get_message())); break;
        case delimited(12): graph.outputs.push_back(readPort(message.get_message())); break;
        case delimited(13): graph.valueInfo.push_back(readPort(message.get_message())); break;
        case delimited(15): graph.initializers.push_back(sparseTensor(readBytes(message))); break;
        default: message.skip();
      }
    }
    --depth_;
    orderNodes(graph);
    return graph;
  }

  NodeProto readNode(Message message) {
    if (++nodes_ > limits::nodes) tooManyNodes();
    NodeProto node;
    while (message.next()) {
      countEntry();
      switch (message.tag_and_type()) {
        case delimited(1): node.inputs.push_back(readBytes(message)); break;
        case delimited(2): node.outputs.push_back(readBytes(message)); break;
        case delimited(3): node.name = readBytes(message); break;
        case delimited(4): node.type = readBytes(message); break;
        case delimited(5): node.attributes.push_back(readAttribute(message.get_message())); break;
        case delimited(7): node.domain = readDomain(message); break;
        case delimited(8): node.overload = readBytes(message); break;
        default: message.skip();
      }
    }
    return node;
  }

  AttributeProto readAttribute(Message message) {
    AttributeProto attribute;
    int64_t type = 0;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case delimited(1): attribute.name = readBytes(message); break;
        case fixed32(2):
        case fixed32(7): attribute.reals.push_back(message.get_float()); break;
        case delimited(7):
          for (const float value : message.get_packed_float()) attribute.reals.push_back(value);
          break;
        case varint(3):
        case varint(8):
        case delimited(8): appendIntegers(message, attribute.integers); break;
        case delimited(4):
        case delimited(9): attribute.texts.push_back(readBytes(message)); break;
        case delimited(5): attribute.tensor = denseTensor(readBytes(message)); break;
        case delimited(6): attribute.graph = std::make_shared<GraphProto>(readGraph(message.get_message())); break;
        case varint(20): type = message.get_int64(); break;
        case delimited(21): attribute.reference = readBytes(message); break;
        case delimited(22): attribute.tensor = sparseTensor(readBytes(message)); break;
        default: message.skip();
      }
    }
    // A proto3 writer leaves out a single value that is zero.
    if (type == 1 && attribute.reals.empty()) attribute.reals = {0};
    if (type == 2 && attribute.integers.empty()) attribute.integers = {0};
    if (type == 3 && attribute.texts.empty()) attribute.texts = {""};
    return attribute;
  }

  PortProto readPort(Message message) {
    PortProto port;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case delimited(1): port.name = readBytes(message); break;
        case delimited(2): readTensorType(findBytes(readBytes(message), 1), port); break;
        default: message.skip();
      }
    }
    return port;
  }

  void readTensorType(std::string_view bytes, PortProto& port) {
    port.isTensor = !bytes.empty();
    for (Message message = messageOf(bytes); message.next();) {
      switch (message.tag_and_type()) {
        case varint(1): port.elementType = message.get_int64(); break;
        case delimited(2): port.shape = readShape(message.get_message()); break;
        default: message.skip();
      }
    }
  }

  std::vector<DimensionProto> readShape(Message message) {
    std::vector<DimensionProto> shape;
    while (message.next(1, protozero::pbf_wire_type::length_delimited)) {
      countEntry();
      shape.push_back(readDimension(message.get_message()));
    }
    return shape;
  }

  int depth_ = 0;
  int64_t nodes_ = 0;
  int64_t entries_ = 0;
};

}  // namespace

ModelProto readModel(const SharedBytes& contents) {
  const std::string_view bytes = contents.text();
  return refusingCorruption([&] {
    checkNodeCount(findBytes(bytes, 7));
    return ModelReader().readModel(messageOf(bytes));
  });
}

}  // namespace ingot::onnx
