// What a back end implements: a module of functions, and a builder for each. codegen/ does it on LLVM, and in C.
#pragma once

#include <memory>
#include <string>

#include "kernels/code_builder.h"
#include "lower/exports.h"

namespace ingot {

inline ValType pointerTo(DType dtype) { return {dtype, 1, /*pointer=*/true}; }

/// A function of the module being generated.
struct Function {
  void* handle = nullptr;

  explicit operator bool() const { return handle != nullptr; }
};

struct Prototype {
  /// Only an entry is exported, only a task gives no `int`, and only a kernel is to be fast rather than small.
  enum class Role : uint8_t { Entry, Internal, Task, Kernel };

  Role role;
  std::vector<ValType> parameters;
  /// The positions of the pointers to memory that nothing writes.
  std::vector<unsigned> constants;
  /// For source that people read: the parameters' names, and some lines on what the function does.
  std::vector<std::string> names;
  std::vector<std::string> about;
  /// Of a function that the application calls: its parameters in C.
  std::vector<std::string> declarations;
};

/// Adds to the kernels' language what it takes to call them.
class FunctionBuilder : public CodeBuilder {
 public:
  virtual Val argument(unsigned position, ValType type) = 0;

  /// Gives the callee's status, if it returns one.
  virtual Val call(Function callee, const Vals& operands) = 0;
  /// parallelFor(pool, task, context, count), where `parallelFor` is the address of the application's function.
  virtual void callParallelFor(Val parallelFor, Val pool, Function task, Val context, Val count) = 0;
  /// A function of the C library, which is variadic if `more` is given.
  virtual Val callLibc(const char* name, ValType result, Vals operands, const std::optional<Vals>& more) = 0;

  /// A comment on what follows, for a back end that writes source.
  virtual void remark(const std::function<std::string()>& /*text*/) {}

  /// Whether anything so far may end the inference.
  virtual bool canFail() const = 0;
  /// Ends the function, with the status 0. Without a status, its result means nothing and costs no instruction.
  virtual void finish(bool withStatus) = 0;
  virtual void finishWith(Val result) = 0;
};

/// Ties an entry's code to the lines of its source map, while it is written.
class SourceLines {
 public:
  virtual ~SourceLines() = default;

  virtual void begin(const Step& step) = 0;
  /// What is written next belongs to a step that has begun.
  virtual void resume(const Step& step) = 0;
  virtual void end(const Step& step) = 0;
  /// Before the return.
  virtual void finish() = 0;
};

class Module {
 public:
  virtual ~Module() = default;

  /// If the name is taken, the function gets another.
  virtual Function declare(const std::string& name, const Prototype& prototype, const Target& target) = 0;
  /// Several functions may be open at once.
  virtual std::unique_ptr<FunctionBuilder> define(Function function, const Target& target) = 0;
  /// For a finished kernel that nothing calls yet. Gives an earlier one with the same code, or else this one, named.
  virtual Function share(FunctionBuilder& kernel, const std::string& name) = 0;

  /// Defines `int chooser(void)`: the number, counted from 1, of the last variant that the processor supports.
  virtual void defineChooser(Function chooser, std::span<const Target> variants) = 0;
  /// Null without debug information.
  virtual std::unique_ptr<SourceLines> describe(FunctionBuilder& entry, const Export& exported) = 0;
};

}  // namespace ingot
