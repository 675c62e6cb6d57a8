// Glow's -instrument-debug.
#include <algorithm>

#include <fmt/format.h>

#include "glow/bundle_conventions.h"
#include "glow/type_text.h"
#include "kernels/val.h"

namespace ingot::glow {
namespace {

using Format = GlowDumpOptions::Format;

constexpr int64_t mostOnConsole = 100;

/// Writes the body of int (const T* begin, const T* end, const char* path, const char* heading).
class DumperWriter {
 public:
  DumperWriter(ProbeWriter& writer, DType dtype, const Vals& parameters)
      : writer_(writer),
        code_(writer.code()),
        data_(reinterpret(parameters[0], dtype)),
        bytes_(asIndex(parameters[1]) - asIndex(data_)),
        count_(quotient(bytes_, sizeOf(dtype))),
        path_(parameters[2]),
        heading_(parameters[3]) {}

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
    const Val file = writer_.callLibc("fopen", path_.type, {path_, writer_.text(asText ? "w" : "wb")}, std::nullopt);
    const auto write = [&] {
      printTo(file, "%s", heading_);
      if (asText) {
        forEach(count_, [&](Val x) { printTo(file, "%f, ", x); });
      } else {
        writer_.callLibc("fwrite", bytes_.type, {data_, indexConstant(code_, 1), bytes_, file}, std::nullopt);
      }
      writer_.callLibc("fclose", status(), {file}, std::nullopt);
    };
    when(notEqual(asIndex(file), 0), write, [&] { print("ERROR: cannot write %s\n", {path_}); });
  }

 private:
  ValType status() const { return {code_.target().intType}; }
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

  void print(const char* format, const Vals& arguments) {
    writer_.callLibc("printf", status(), {writer_.text(format)}, arguments);
  }

  void printTo(Val file, const char* format, Val argument) {
    writer_.callLibc("fprintf", status(), {file, writer_.text(format)}, Vals{argument});
  }

  ProbeWriter& writer_;
  CodeBuilder& code_;
  Val data_;
  Val bytes_;
  Val count_;
  Val path_;
  Val heading_;
};

struct OperandDump {
  TensorType type;
  std::string path;  ///< Unless it goes to the console.
  std::string heading;
};

void writeDump(ProbeWriter& writer, Format format, const OperandDump& dump, Val address) {
  const DType dtype = dump.type.dtype;
  const auto body = [&](ProbeWriter& inner, const Vals& parameters) {
    DumperWriter dumper(inner, dtype, parameters);
    format == Format::Console ? dumper.toConsole() : dumper.toFile(format == Format::Txt || format == Format::RawTxt);
  };
  const ProbeWriter::Helper dumper = writer.helper(fmt::format("dump_{}", nameOf(dtype)), 4, body);
  dumper({address, address + dump.type.elements(), writer.text(dump.path), writer.text(dump.heading)});
}

std::string headingOf(Format format, const std::string& label, const ShownOperand& operand) {
  switch (format) {
    case Format::Console: return fmt::format("{}\nshape: ( {} )\n", label, fmt::join(operand.type.shape, " "));
    case Format::Bin: return typeText(operand);
    case Format::Txt: return typeText(operand) + '\n';
    default: return "";
  }
}

/// Those of the layer's inputs and then of its outputs, though the outputs' files have the lower numbers.
std::vector<OperandDump> planDumps(const ShownLayer& layer, const GlowDumpOptions& options, int& files,
                                   std::string& info) {
  const std::string name = legalIdentifier(layer.name);
  const bool isBinary = options.format == Format::Bin || options.format == Format::RawBin;
  info += fmt::format("\nKind: {}\nName: {}\n", layer.kind, name);
  std::vector<OperandDump> planned;
  const auto addSide = [&](std::span<const ShownOperand> operands, std::string_view word, std::string_view moment) {
    for (size_t i = 0; i < operands.size(); ++i) {
      const std::string role = roleOf(operands, i, word);
      const std::string file = fmt::format("data{:04}.{}", files++, isBinary ? "bin" : "txt");
      info += fmt::format("[{}] {:<10} {}    {}\n", planned.size(), role + ':', file, typeText(operands[i]));
      const std::string path = options.folder.empty() ? file : options.folder + '/' + file;
      const std::string label = fmt::format("debug_print.{}.{}.{}.{}", moment, name, role, layer.kind);
      planned.push_back({operands[i].type, options.format == Format::Console ? "" : path,
                         headingOf(options.format, label, operands[i])});
    }
  };
  addSide(layer.outputs, "Dest", "after");
  addSide(layer.inputs, "Src", "before");
  std::ranges::rotate(planned, planned.begin() + std::ssize(layer.outputs));
  return planned;
}

Probe dumpingProbe(Format format, const std::vector<OperandDump>& planned, size_t inputs) {
  return [=](ProbeWriter& writer, const Vals& addresses, const std::function<void()>& run) {
    for (size_t i = 0; i < planned.size(); ++i) {
      if (i == inputs) run();
      writeDump(writer, format, planned[i], addresses[i]);
    }
  };
}

}  // namespace

Instrument dumps(const GlowDumpOptions& options) {
  const auto attach = [=](const std::string& /*bundle*/, const std::vector<ShownLayer>& layers, Debugging& debugging) {
    constexpr std::string_view formats[] = {"console", "bin", "txt", "rawbin", "rawtxt"};
    std::string info = fmt::format("Format: {}\n", formats[static_cast<size_t>(options.format)]);
    for (int files = 0; const ShownLayer& layer : layers) {
      debugging.plan.probes[layer.call].push_back(
          dumpingProbe(options.format, planDumps(layer, options, files, info), layer.inputs.size()));
    }
    debugging.callees.emplace_back("the C library's output");
    if (options.format != Format::Console) debugging.looseFiles[dumpInfoFile] = info;
  };
  return {options.layers, attach};
}

}  // namespace ingot::glow
