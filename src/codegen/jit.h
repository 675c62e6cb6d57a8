#pragma once

#include <map>
#include <memory>
#include <string>

#include "codegen/codegen.h"

struct LLVMOrcOpaqueLLJIT;

namespace ingot {

/// An object of the host's, linked into this process.
class LoadedObject {
 public:
  /// What `imports` does not define is sought in the process, which has libm and the compiler's helpers.
  explicit LoadedObject(const ObjectCode& code, const std::map<std::string, void*>& imports = {});

  void* addressOf(const std::string& symbol) const;

 private:
  struct Unload {
    void operator()(LLVMOrcOpaqueLLJIT* jit) const;
  };

  /// Why linking failed. A failed lookup says only that it did.
  std::unique_ptr<std::string> cause_ = std::make_unique<std::string>();
  std::unique_ptr<LLVMOrcOpaqueLLJIT, Unload> jit_;
};

}  // namespace ingot
