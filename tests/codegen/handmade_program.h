// Programs built without a graph or a schedule, whose kernels are lambdas.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "codegen/one_program.h"
#include "ingot/error.h"
#include "support/arithmetic.h"
#include "target/presets.h"

namespace ingot {

using KernelBody = std::function<void(CodeBuilder&, const KernelArguments&)>;

inline Target targetNamed(std::string_view preset) { return describeTarget(presetNamed(preset)); }

inline Tensor integers(DType dtype, const std::vector<int64_t>& values) {
  return Tensor::ofIntegers({dtype, {std::ssize(values)}}, values);
}

inline Tensor floats(const std::vector<double>& values) {
  return Tensor::ofReals({DType::F32, {std::ssize(values)}}, values);
}

inline Call callOf(KernelBody body, std::vector<View> inputs, std::vector<View> outputs, int layer = 0) {
  struct Lambda final : Kernel {
    explicit Lambda(KernelBody body) : Kernel(KernelKind::Custom, {}, {Target()}), body(std::move(body)) {}
    std::string description() const override { return "lambda"; }
    void emit(CodeBuilder& code, const KernelArguments& arguments) const override { body(code, arguments); }
    KernelBody body;
  };
  return {.kernel = std::make_shared<Lambda>(std::move(body)),
          .inputs = std::move(inputs),
          .outputs = std::move(outputs),
          .layer = layer};
}

struct HandmadeProgram : Program {
  HandmadeProgram() { regions.alignment = 64; }

  View input(const TensorType& type, std::string name = "in") { return placeholder(inputs, type, std::move(name)); }
  View output(const TensorType& type, std::string name = "out") { return placeholder(outputs, type, std::move(name)); }
  View state(const TensorType& type, std::string name = "state") { return placeholder(states, type, std::move(name)); }
  View temporary(const TensorType& type, Region region = Region::Activations) { return place(region, type); }

  View constant(const Tensor& contents) {
    const View view = place(Region::Constants, contents.type());
    buffers.back().contents = contents;
    return view;
  }

  /// Appends a layer of one call to the inference.
  void add(KernelBody body, std::vector<View> from, std::vector<View> to) {
    inference.push_back({callOf(std::move(body), std::move(from), std::move(to), layers.size())});
    layers.emplace_back();
  }

 private:
  View place(Region region, const TensorType& type) {
    int64_t& regionBytes = regions[region].bytes;
    buffers.push_back({.region = region, .bytes = type.bytes(), .offset = roundUp(regionBytes, 16)});
    regionBytes = buffers.back().offset + type.bytes();
    return {.buffer = static_cast<int>(buffers.size() - 1), .layout = Layout::dense(type)};
  }

  View placeholder(std::vector<Placeholder>& list, const TensorType& type, std::string name) {
    const View view = place(Region::Mutable, type);
    list.push_back({std::move(name), type, buffers.back().offset});
    return view;
  }
};

}  // namespace ingot
