#include "codegen/debug/dumpers.h"

#include <llvm/IR/Module.h>

#include "codegen/functions.h"
#include "kernels/val.h"
#include "support/error.h"

namespace ingot {
namespace {

using Format = GlowDumpOptions::Format;

constexpr int64_t mostOnConsole = 100;

class DumperWriter {
 public:
  DumperWriter(LlvmBuilder& code, DType dtype, const std::function<Val(const std::string&)>& text)
      : code_(code),
        text_(text),
        data_(code.argument(0, pointerTo(dtype))),
        bytes_(asIndex(code.argument(1, pointerTo(dtype))) - asIndex(data_)),
        count_(quotient(bytes_, sizeOf(dtype))),
        path_(code.argument(2, pointerTo(DType::U8))),
        heading_(code.argument(3, pointerTo(DType::U8))) {}

  void toConsole() {
    print("%s", {heading_});
    when(count_ > 0, [&] {
      const Val first = element(indexConstant(code_, 0));
      const Vals extremes = upTo(count_, {first, first},
                                 [&](Val x, const Vals& soFar) { return Vals{max(soFar[0], x), min(soFar[1], x)}; });
      print("max: %.3f  min: %.3f\n", extremes);
    });
    print("[", {});
    forEach(min(count_, mostOnConsole), [&](Val x) { print("%.3f, ", {x}); });
    when(count_ > mostOnConsole, [&] { print("...", {}); });
    print("]\n\n", {});
  }

  void toFile(bool asText) {
    Val file = callLibc("fopen", pointer(), {pointer(), pointer()}, {path_, text_(asText ? "w" : "wb")});
    file.type = pointerTo(DType::U8);
    const auto write = [&] {
      printTo(file, "%s", heading_);
      if (asText) {
        forEach(count_, [&](Val x) { printTo(file, "%f, ", x); });
      } else {
        llvm::Type* size = integer(code_.target().indexType);
        callLibc("fwrite", size, {pointer(), size, size, pointer()}, {data_, indexConstant(code_, 1), bytes_, file});
      }
      callLibc("fclose", status(), {pointer()}, {file});
    };
    when(notEqual(asIndex(file), 0), write, [&] { print("ERROR: cannot write %s\n", {path_}); });
  }

 private:
  llvm::Type* pointer() { return code_.ir().getPtrTy(); }
  llvm::Type* integer(DType dtype) { return code_.ir().getIntNTy(8 * sizeOf(dtype)); }
  llvm::Type* status() { return integer(code_.target().intType); }
  Val asIndex(Val address) { return code_.reinterpret(address, {code_.target().indexType}); }
  Val element(Val i) { return convert(load(data_ + i), DType::F64); }

  Vals upTo(Val count, const Vals& carried, const std::function<Vals(Val, const Vals&)>& body) {
    return code_.loop(indexConstant(code_, 0), count, 1, carried,
                      [&](Val i, const Vals& soFar) { return body(element(i), soFar); });
  }

  void forEach(Val count, const std::function<void(Val)>& body) {
    upTo(count, {}, [&](Val x, const Vals& nothing) {
      body(x);
      return nothing;
    });
  }

  Val callLibc(const char* name, llvm::Type* result, llvm::ArrayRef<llvm::Type*> parameters, const Vals& arguments,
               bool isVariadic = false) {
    llvm::Module& module = *code_.ir().GetInsertBlock()->getModule();
    if (!module.getNamedValue(name)) {
      auto* type = llvm::FunctionType::get(result, parameters, isVariadic);
      llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, module)->addFnAttr(applicationAttribute);
    }
    llvm::Function* function = module.getFunction(name);
    if (!function || !function->hasFnAttribute(applicationAttribute)) {
      usageError("the bundle cannot define '{}', since it calls that function of the C library", name);
    }
    return code_.call(function, arguments);
  }

  void print(const std::string& format, Vals arguments) {
    arguments.insert(arguments.begin(), text_(format));
    callLibc("printf", status(), {pointer()}, arguments, /*isVariadic=*/true);
  }

  void printTo(Val file, const std::string& format, Val argument) {
    callLibc("fprintf", status(), {pointer(), pointer()}, {file, text_(format), argument}, /*isVariadic=*/true);
  }

  LlvmBuilder& code_;
  const std::function<Val(const std::string&)>& text_;
  Val data_;
  Val bytes_;
  Val count_;
  Val path_;
  Val heading_;
};

}  // namespace

void writeDumper(LlvmBuilder& code, Format format, DType dtype, const std::function<Val(const std::string&)>& text) {
  DumperWriter writer(code, dtype, text);
  if (format == Format::Console) {
    writer.toConsole();
  } else {
    writer.toFile(/*asText=*/format == Format::Txt || format == Format::RawTxt);
  }
  code.finish(/*withStatus=*/false);
}

}  // namespace ingot
