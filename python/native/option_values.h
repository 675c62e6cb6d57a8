// How the value of each kind of option is read.
#pragma once

#include <tuple>

#include "options.h"
#include "read.h"

namespace ingot::python {

template <>
struct Reader<Optimize> {
  static void read(nb::handle value, Optimize& result) {
    readChoice(value, result, {{"speed", Optimize::Speed}, {"ram", Optimize::Ram}, {"size", Optimize::Size}});
  }
};

template <>
struct Reader<TargetOptions::FloatAbi> {
  static void read(nb::handle value, TargetOptions::FloatAbi& result) {
    using enum TargetOptions::FloatAbi;
    readChoice(value, result, {{"soft", Soft}, {"softfp", SoftFp}, {"hard", Hard}});
  }
};

template <>
struct Reader<TargetOptions::Relocation> {
  static void read(nb::handle value, TargetOptions::Relocation& result) {
    using enum TargetOptions::Relocation;
    readChoice(value, result, {{"static", Static}, {"pic", Pic}});
  }
};

template <>
struct Reader<TargetOptions::CodeModel> {
  static void read(nb::handle value, TargetOptions::CodeModel& result) {
    using enum TargetOptions::CodeModel;
    readChoice(value, result,
               {{"tiny", Tiny}, {"small", Small}, {"kernel", Kernel}, {"medium", Medium}, {"large", Large}});
  }
};

template <>
struct Reader<BundleApi> {
  static void read(nb::handle value, BundleApi& result) {
    readChoice(value, result, {{"static", BundleApi::Static}, {"dynamic", BundleApi::Dynamic}});
  }
};

template <>
struct Reader<Package> {
  static void read(nb::handle value, Package& result) {
    using enum Package;
    readChoice(value, result,
               {{"zephyr", Zephyr}, {"esp-idf", EspIdf}, {"arduino", Arduino}, {"platformio", PlatformIo}});
  }
};

template <>
struct Reader<Callbacks> {
  static void read(nb::handle value, Callbacks& result) {
    readChoice(value, result, {{"ingot", Callbacks::Ingot}, {"glow", Callbacks::Glow}});
  }
};

template <>
struct Reader<Emit> {
  static void read(nb::handle value, Emit& result) {
    using enum Emit;
    readChoice(value, result,
               {{"object", Object},
                {"assembly", Assembly},
                {"llvm-ir", LlvmIr},
                {"bitcode", Bitcode},
                {"static-library", StaticLibrary},
                {"shared-library", SharedLibrary},
                {"c", C},
                {"web", Web}});
  }
};

/// From N, or from the least and the most.
template <>
struct Reader<LengthRange> {
  static void read(nb::handle value, LengthRange& result) {
    if (!PyTuple_Check(value.ptr()) && !PyList_Check(value.ptr())) {
      result.least = result.most = as<int64_t>(value);
      return;
    }
    const auto ends = as<std::vector<int64_t>>(value);
    if (ends.size() != 2) expected("an extent, or the least and the most", value);
    result = {ends[0], ends[1]};
  }
};

/// From a name, and its axis with a block or a range.
template <>
struct Reader<StreamedInput> {
  static void read(nb::handle value, StreamedInput& result) {
    const std::vector<nb::object> named = itemsOf(value);
    const std::vector<nb::object> place = named.size() == 2 ? itemsOf(named[1]) : std::vector<nb::object>();
    if (place.size() != 2) expected("a mapping from an input to its axis and its block", value);
    const auto range = as<LengthRange>(place[1]);
    result = {as<std::string>(named[0]), as<int>(place[0]), range.most};
    if (!PyIndex_Check(place[1].ptr())) result.least = range.least;
  }
};

template <>
struct Reader<OutsideTool> {
  static void read(nb::handle value, OutsideTool& result) {
    const auto words = as<std::vector<std::filesystem::path>>(value);
    if (words.empty()) expected("a program, or a list of it and its arguments", value);
    result = {words.front().string(), {words.begin() + 1, words.end()}};
  }
};

template <>
struct Reader<PixelOptions> {
  static void read(nb::handle value, PixelOptions& result) {
    const auto [mean, deviation] = as<std::pair<std::vector<double>, std::vector<double>>>(value);
    result = {mean, deviation};
  }
};

template <>
struct Reader<MemoryBank> {
  static void read(nb::handle value, MemoryBank& result) {
    std::tie(result.name, result.bytes) = as<std::pair<std::string, int64_t>>(value);
  }
};

template <>
struct Reader<LayerChoice> {
  static void read(nb::handle value, LayerChoice& result) {
    if (PyBool_Check(value.ptr())) return python::read(value, result.enabled);
    for (const nb::object& layer : itemsOf(value)) {
      result.only.push_back(PyIndex_Check(layer.ptr()) ? std::to_string(as<int64_t>(layer)) : as<std::string>(layer));
    }
    result.enabled = !result.only.empty();
  }
};

template <>
struct Reader<decltype(CompileOptions::progress)> {
  /// The keywords keep the function alive, so that the options can be copied without the GIL.
  static void read(nb::handle function, decltype(CompileOptions::progress)& result) {
    if (!PyCallable_Check(function.ptr())) expected("a function", function);
    result = [function](std::string_view stage) {
      const nb::gil_scoped_acquire held;
      try {
        function(nb::str(stage.data(), stage.size()));
      } catch (const nb::python_error&) {
        throw RaisedByCallback{std::current_exception()};
      }
    };
  }
};

template <>
struct Reader<Quantize> {
  static void read(nb::handle value, Quantize& result) {
    readChoice(value, result, {{"int8", Quantize::Int8}, {"int16", Quantize::Int16}});
  }
};

/// From the keyword `calibration`, which keeps the samples alive.
template <>
struct Reader<QuantizeOptions> {
  static void read(nb::handle value, QuantizeOptions& result) {
    if (nb::isinstance<nb::str>(value) || nb::hasattr(value, "__fspath__"))
      return python::read(value, result.calibration);
    if (!nb::hasattr(value, "__iter__") && !nb::hasattr(value, "__getitem__") && !nb::hasattr(value, "__array__"))
      expected("a path, arrays or an iterable", value);
    result.samples = [value](const std::function<void(const SampleArrays&)>& add) {
      const nb::gil_scoped_acquire held;
      try {
        for (const nb::handle piece : nb::module_::import_("ingot._samples").attr("pieces_of")(value))
          add(arraysOf(piece));
      } catch (const nb::python_error&) {
        throw RaisedByCallback{std::current_exception()};
      }
    };
  }

  static SampleArrays arraysOf(nb::handle piece) {
    SampleArrays arrays;
    for (const nb::handle array : piece) {
      const nb::bytes bytes = array[3];
      const auto* start = static_cast<const std::byte*>(bytes.data());
      arrays.emplace_back(
          as<std::string>(array[0]),
          Array{as<std::string>(array[1]), as<std::vector<int64_t>>(array[2]), {start, start + bytes.size()}});
    }
    return arrays;
  }
};

}  // namespace ingot::python
