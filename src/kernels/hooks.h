// The functions that an application defines for an entry to call while it runs.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "kernels/kernel.h"

namespace ingot {

enum class Hook : uint8_t { ReadRows, WriteRows, Yield, StartCopy, FinishCopy };

/// Each gives an `int`, and any but 0 ends the inference as its status.
struct HookFacts {
  Hook hook;
  std::string_view suffix;      ///< After the entry's name.
  std::string_view parameters;  ///< In C.
  std::string_view comment;     ///< For the header.
};

/// In the order of `Hook`.
std::span<const HookFacts> hookTable();
const HookFacts& factsOf(Hook hook);
std::string hookSymbol(std::string_view entry, Hook hook);

void callHook(CodeBuilder& code, std::string_view entry, Hook hook, const Vals& operands = {});

/// Has the application fill, or take, the rows of the entry's input or output at `index`. `type` is a matrix, each of
/// whose rows is `together` of the port's. A kernel that hands rows over has them as its input and as its output.
std::unique_ptr<Kernel> makePortRowsKernel(Hook hook, int index, const TensorType& type, int64_t together,
                                           const KernelOptions& options);

/// Has the application start a copy of the input's bytes to the output, or wait for the end of one.
std::unique_ptr<Kernel> makeStagingKernel(Hook hook, const TensorType& bytes, const KernelOptions& options);

}  // namespace ingot
