#include "codegen/dispatch.h"

#include <array>

#include <llvm/IR/Module.h>

#include "codegen/codegen.h"
#include "schedule/calls.h"
#include "target/variants.h"

namespace ingot {
namespace {

/// What cpuid tells, by leaf and register, and the register state that the operating system saves.
enum Word : uint8_t { Leaf1Ecx, Leaf7Ebx, Leaf7Ecx, Leaf7Sub1Eax, ExtendedEcx, SavedState, WordCount };
using CpuWords = std::array<Val, WordCount>;

struct Requirement {
  std::string_view feature;
  Word word;
  uint32_t bits;
};

constexpr uint32_t bit(int position) { return uint32_t{1} << position; }
constexpr uint32_t systemUsesXsave = bit(27);

/// Every feature of a variant that plain x86-64 lacks.
constexpr Requirement requirements[] = {
    {"sse3", Leaf1Ecx, bit(0)},        {"ssse3", Leaf1Ecx, bit(9)},       {"fma", Leaf1Ecx, bit(12)},
    {"cx16", Leaf1Ecx, bit(13)},       {"sse4.1", Leaf1Ecx, bit(19)},     {"sse4.2", Leaf1Ecx, bit(20)},
    {"movbe", Leaf1Ecx, bit(22)},      {"popcnt", Leaf1Ecx, bit(23)},     {"avx", Leaf1Ecx, bit(28)},
    {"f16c", Leaf1Ecx, bit(29)},       {"bmi", Leaf7Ebx, bit(3)},         {"avx2", Leaf7Ebx, bit(5)},
    {"bmi2", Leaf7Ebx, bit(8)},        {"avx512f", Leaf7Ebx, bit(16)},    {"avx512dq", Leaf7Ebx, bit(17)},
    {"avx512cd", Leaf7Ebx, bit(28)},   {"avx512bw", Leaf7Ebx, bit(30)},   {"avx512vl", Leaf7Ebx, bit(31)},
    {"avx512vnni", Leaf7Ecx, bit(11)}, {"avxvnni", Leaf7Sub1Eax, bit(4)}, {"sahf", ExtendedEcx, bit(0)},
    {"lzcnt", ExtendedEcx, bit(5)},    {"avx", SavedState, 0x06},         {"avx512f", SavedState, 0xe0},
};

Val word(CodeBuilder& code, uint32_t value) { return constant(code, Scalar::ofInteger(DType::U32, value)); }

/// Gives eax, ebx, ecx and edx.
Vals cpuid(CodeBuilder& code, uint32_t leaf, uint32_t subleaf = 0) {
  const std::vector<ValType> results(4, {DType::U32});
  return MachineBuilder::of(code).assembly("cpuid", "={ax},={bx},={cx},={dx},0,2", results,
                                           Vals{word(code, leaf), word(code, subleaf)}, 0);
}

CpuWords askProcessor(CodeBuilder& code) {
  const Val zero = word(code, 0);
  const Val basic = cpuid(code, 1)[2];
  // A leaf beyond the last gives another's values, but a subleaf beyond the last gives zeros.
  const auto readLeaf7 = [&] {
    const Vals first = cpuid(code, 7);
    return Vals{first[1], first[2], cpuid(code, 7, 1)[0]};
  };
  const Vals leaf7 = code.branch(cpuid(code, 0)[0] >= 7, readLeaf7, [&] { return Vals(3, zero); });
  const auto readState = [&] {
    const std::vector<ValType> results(2, {DType::U32});
    return Vals{MachineBuilder::of(code).assembly("xgetbv", "={ax},={dx},{cx}", results, Vals{zero}, 0)[0]};
  };
  const Vals state = code.branch(notEqual(basic & systemUsesXsave, 0), readState, [&] { return Vals{zero}; });
  return {basic, leaf7[0], leaf7[1], leaf7[2], cpuid(code, 0x80000001)[2], state[0]};
}

Val supports(const CpuWords& words, const Target& variant) {
  std::array<uint32_t, WordCount> needed{};
  for (const Requirement& requirement : requirements) {
    if (variant.has(requirement.feature)) needed[requirement.word] |= requirement.bits;
  }
  Val missing = word(*words[0].builder, 0);
  for (int i = 0; i < WordCount; ++i) missing = missing | ((words[i] & needed[i]) ^ needed[i]);
  return equal(missing, 0);
}

Val bestVariant(CodeBuilder& code, std::span<const Target> variants) {
  const CpuWords words = askProcessor(code);
  Val best = word(code, 1);
  for (uint32_t i = 1; i < variants.size(); ++i) best = select(supports(words, variants[i]), word(code, i + 1), best);
  return best;
}

}  // namespace

std::vector<Target> usefulVariants(std::span<const EntryPoint> entries, const Target& target) {
  bool hasWordPairs = false;
  for (const EntryPoint& entry : entries) {
    forEachCall(entry.program.inference,
                [&](const Call& call) { hasWordPairs |= call.kernel->facts().multipliesWordPairs; });
  }
  std::vector<Target> variants;
  for (const Variant& variant : variantsOf(target.spec)) {
    if (variant.onlyForWordPairs && !hasWordPairs) continue;
    variants.emplace_back(describeTarget(variant.spec)).features.emplace(sharedLayoutFeature);
  }
  return variants.empty() ? std::vector{target} : variants;
}

void writeChooser(LlvmBuilder& code, std::span<const Target> variants) {
  llvm::Module& module = *code.function().getParent();
  llvm::Type* type = code.ir().getInt32Ty();
  auto* choice = module.getOrInsertGlobal(module.getName().str() + "_variant", type);
  choice->setLinkage(llvm::GlobalValue::InternalLinkage);
  choice->setInitializer(llvm::Constant::getNullValue(type));

  const Val address = code.addressOf(*choice, DType::U32);
  // Threads that race here all store the same aligned word.
  const Val known = load(address);
  const auto choose = [&] {
    const Val best = bestVariant(code, variants);
    store(address, best);
    return Vals{best};
  };
  code.finishWith(code.branch(equal(known, 0), choose, [&] { return Vals{known}; })[0]);
}

}  // namespace ingot
