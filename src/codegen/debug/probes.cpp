#include "codegen/debug/probes.h"

#include <llvm/IR/Module.h>

#include "codegen/debug/dumpers.h"
#include "kernels/val.h"
#include "schedule/views.h"
#include "support/error.h"

namespace ingot {
namespace {

/// The members of IngotLayer and of IngotOperand, each as large as a pointer.
constexpr int64_t layerWords = 7;
constexpr int64_t operandWords = 7;

const ShownOperand& shownOperand(const ShownLayer& layer, size_t position) {
  return position < layer.inputs.size() ? layer.inputs[position] : layer.outputs[position - layer.inputs.size()];
}

size_t shownOperands(const ShownLayer& layer) { return layer.inputs.size() + layer.outputs.size(); }

void storeWords(Val place, const Vals& words) {
  for (size_t i = 0; i < words.size(); ++i) {
    store(place + i, words[i].type.pointer ? place.builder->reinterpret(words[i], {place.dtype()}) : words[i]);
  }
}

}  // namespace

Val ProbeData::text(LlvmBuilder& code, const std::string& text) {
  return place(code, llvm::ConstantDataArray::getString(code.ir().getContext(), text));
}

Val ProbeData::shape(LlvmBuilder& code, const Shape& shape) {
  llvm::Type* word = code.ir().getIntNTy(8 * sizeOf(code.target().indexType));
  std::vector<llvm::Constant*> extents;
  for (const int64_t extent : shape.empty() ? Shape{1} : shape) extents.push_back(llvm::ConstantInt::get(word, extent));
  return place(code, llvm::ConstantArray::get(llvm::ArrayType::get(word, extents.size()), extents));
}

Val ProbeData::place(LlvmBuilder& code, llvm::Constant* contents) {
  llvm::GlobalVariable*& global = globals_[contents];
  if (!global) {
    llvm::Module& module = baseline_.module();
    global = new llvm::GlobalVariable(module, contents->getType(), /*isConstant=*/true,
                                      llvm::GlobalValue::PrivateLinkage, contents, ".probe");
    global->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::Global);
    global->setAlignment(module.getDataLayout().getABITypeAlign(contents->getType()));
  }
  return code.addressOf(*global, DType::U8);
}

llvm::Function* ProbeData::dumper(DType dtype) {
  llvm::Function*& function = dumpers_[dtype];
  if (!function) {
    function = baseline_.declareInternal(fmt::format("_dump_{}", nameOf(dtype)), 4);
    LlvmBuilder code(*function, baseline_.target());
    writeDumper(code, plan_.dumpFormat, dtype, [&](const std::string& literal) { return text(code, literal); });
  }
  return function;
}

void ProbeWriter::surround(const Call& call, const Vals& addresses, const std::function<void()>& run) {
  const DebugPlan& plan = data_.plan();
  const auto found = plan.probes.find(&call);
  if (found == plan.probes.end()) return run();
  const Probe& probe = found->second;

  dump(call, probe, addresses, 0, call.inputs.size());
  if (probe.callbacks) {
    const Vals arguments = plan.convention == Callbacks::Glow ? glowArguments(*probe.callbacks, addresses)
                                                              : ingotArguments(*probe.callbacks, addresses);
    code_.callApplication(plan.beforeSymbol, std::nullopt, arguments);
    run();
    code_.callApplication(plan.afterSymbol, std::nullopt, arguments);
  } else {
    run();
  }
  dump(call, probe, addresses, call.inputs.size(), operandCount(call));
}

Vals ProbeWriter::ingotArguments(const ShownLayer& layer, const Vals& addresses) {
  const Val words = onStack(words_, code_.target().indexType, layerWords, operandWords);
  const auto text = [&](std::string_view literal) { return data_.text(code_, std::string(literal)); };
  const auto size = [&](int64_t value) { return indexConstant(code_, value); };
  storeWords(words, {text(layer.entry), size(layer.id), text(layer.name), text(layer.kind),
                     size(std::ssize(layer.inputs)), size(std::ssize(layer.outputs)), words + layerWords});
  for (size_t i = 0; i < shownOperands(layer); ++i) {
    const auto& [name, type, isConstant] = shownOperand(layer, i);
    storeWords(words + (layerWords + i * operandWords),
               {addresses[i], size(type.bytes()), text(name ? name->text : ""), text(nameOf(type.dtype)),
                size(type.rank()), data_.shape(code_, type.shape), size(isConstant ? 1 : 0)});
  }
  return {words};
}

Vals ProbeWriter::glowArguments(const ShownLayer& layer, const Vals& addresses) {
  const DType intType = code_.target().intType;
  const auto integer = [&](int64_t value) {
    if (value > Scalar::highest(intType).integer())
      unsupported("Glow's callbacks take an int, too small for {}", value);
    return constant(code_, Scalar::ofInteger(intType, value));
  };
  const Val pointers = onStack(words_, code_.target().indexType, 0, 1);
  const Val sizes = onStack(sizes_, intType, 0, 1);
  for (size_t i = 0; i < shownOperands(layer); ++i) {
    storeWords(pointers + i, {addresses[i]});
    store(sizes + i, integer(shownOperand(layer, i).type.bytes()));
  }
  return {integer(layer.id),
          integer(layer.kindNumber),
          integer(std::ssize(layer.inputs)),
          integer(std::ssize(layer.outputs)),
          pointers,
          sizes};
}

Val ProbeWriter::onStack(Val& array, DType dtype, int64_t fixed, int64_t perOperand) {
  if (array) return array;
  size_t most = 0;
  for (const auto& [call, probe] : data_.plan().probes) most = std::max(most, operandCount(*call));
  return array = code_.stackArray(dtype, fixed + perOperand * static_cast<int64_t>(most));
}

void ProbeWriter::dump(const Call& call, const Probe& probe, const Vals& addresses, size_t begin, size_t end) {
  for (size_t i = begin; i < end && !probe.dumps.empty(); ++i) {
    const TensorType& type = operandOf(call, i).layout.type;
    code_.call(data_.dumper(type.dtype),
               {addresses[i], addresses[i] + type.elements(), data_.text(code_, probe.dumps[i].path),
                data_.text(code_, probe.dumps[i].heading)});
  }
}

}  // namespace ingot
