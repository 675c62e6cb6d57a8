// The module ingot._native, which _native.pyi describes.
#include <nanobind/nanobind.h>

#include "facts.h"
#include "gil.h"
#include "ingot/dump.h"
#include "options.h"
#include "read.h"
#include "running.h"
#include "support/error.h"

namespace ingot::python {

template <>
struct Reader<Stage> {
  static void read(nb::handle value, Stage& stage) {
    using enum Stage;
    readChoice(value, stage,
               {{"imported", Imported}, {"graph", Graph}, {"program", Program}, {"llvm", Llvm}, {"asm", Assembly}});
  }
};

template <>
struct Reader<LiveBuffer> {
  static void read(nb::handle value, LiveBuffer& buffer) {
    const auto numbers = as<std::vector<int64_t>>(value);
    if (numbers.size() != 3 && numbers.size() != 4) expected("(lower, upper, size) and perhaps an alignment", value);
    buffer = {numbers[0], numbers[1], numbers[2], numbers.size() == 4 ? numbers[3] : 1};
  }
};

template <>
struct Reader<PermittedOverlap> {
  static void read(nb::handle value, PermittedOverlap& overlap) {
    const std::vector<nb::object> items = itemsOf(value);
    if (items.size() != 3) expected("(leader, follower, distance)", value);
    overlap = {as<size_t>(items[0]), as<size_t>(items[1]), as<int64_t>(items[2])};
  }
};

namespace {

void raiseInPython(const std::exception_ptr& thrown, void* /*payload*/) {
  constexpr const char* classes[] = {"InvalidError", "UnsupportedError", "ExternalError", "UsageError",
                                     "InternalError"};
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const std::string_view text = error.what();
    const nb::object message = nb::steal(PyUnicode_DecodeUTF8(text.data(), text.size(), "backslashreplace"));
    const nb::object type = nb::module_::import_("ingot._errors").attr(classes[static_cast<size_t>(error.kind())]);
    PyErr_SetObject(type.ptr(), message.ptr());
  }
}

/// `inspect` or `outline`.
template <auto Describe>
nb::object describeModel(nb::handle model, const nb::dict& keywords) {
  const ModelSource source = sourceOf(model);
  const ModelOptions options = modelOptionsFrom(keywords);
  return toPython(withoutGil([&] { return Describe(source, options); }));
}

nb::object compileModel(nb::handle model, nb::handle outDir, nb::handle name, const nb::dict& keywords) {
  const ModelSource source = sourceOf(model);
  const auto folder = argument<std::filesystem::path>("out_dir", outDir);
  const auto bundleName = argument<std::string>("name", name);
  const CompileOptions options = compileOptionsFrom(keywords);
  return toPython(withoutGil([&] { return compile(source, folder, options, bundleName); }));
}

nb::object compileModels(const nb::list& models, nb::handle outDir, nb::handle name, const nb::dict& keywords) {
  std::vector<Entry> entries;
  for (const nb::handle entry : models) {
    entries.push_back(
        {argument<std::string>("entry", entry[0]), sourceOf(entry[1]), modelOptionsFrom(nb::cast<nb::dict>(entry[2]))});
  }
  const auto folder = argument<std::filesystem::path>("out_dir", outDir);
  const auto bundleName = argument<std::string>("name", name);
  const CompileOptions options = compileOptionsFrom(keywords);
  return toPython(withoutGil([&] { return compileEntries(entries, folder, options, bundleName); }));
}

nb::object dumpModel(nb::handle model, nb::handle stage, const nb::dict& keywords) {
  const ModelSource source = sourceOf(model);
  const auto chosen = argument<Stage>("stage", stage);
  const CompileOptions options = compileOptionsFrom(keywords);
  return toPython(withoutGil([&] { return dump(source, chosen, options); }));
}

nb::object dumpModelAfter(nb::handle model, nb::handle pass, nb::handle graphviz, const nb::dict& keywords) {
  const ModelSource source = sourceOf(model);
  const auto name = argument<std::string>("pass_name", pass);
  const DumpFormat format = argument<bool>("graphviz", graphviz) ? DumpFormat::Graphviz : DumpFormat::Text;
  const CompileOptions options = compileOptionsFrom(keywords);
  return toPython(withoutGil([&] { return dumpAfter(source, name, format, options); }));
}

OffsetProblem problemOf(nb::handle buffers, nb::handle overlaps) {
  return {argument<std::vector<LiveBuffer>>("buffers", buffers),
          argument<std::vector<PermittedOverlap>>("overlaps", overlaps)};
}

nb::object plan(nb::handle buffers, nb::handle overlaps, nb::handle capacity, nb::handle steps) {
  const OffsetProblem problem = problemOf(buffers, overlaps);
  const PlanOptions options{argument<std::optional<int64_t>>("capacity", capacity),
                            argument<std::optional<int64_t>>("steps", steps).value_or(PlanOptions::defaultSteps)};
  return toPython(withoutGil([&] { return planOffsets(problem, options); }));
}

int64_t verifyPlan(nb::handle buffers, nb::handle overlaps, nb::handle offsets) {
  const OffsetProblem problem = problemOf(buffers, overlaps);
  const auto placed = argument<std::vector<int64_t>>("offsets", offsets);
  return withoutGil([&] { return verifyOffsets(problem, placed); });
}

void define(nb::module_& module) {
  // A daemon thread may still hold a session when Python exits.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raiseInPython);
  module.attr("version") = INGOT_VERSION;
  defineRunning(module);

  // None reaches `read` like any other value.
  const auto any = nb::arg().none();
  module.def("inspect", describeModel<inspect>, any, any);
  module.def("outline", describeModel<outline>, any, any);
  module.def("compile", compileModel, any, any, any, any);
  module.def("compile_entries", compileModels, any, any, any, any);
  module.def("dump", dumpModel, any, any, any);
  module.def("dump_after", dumpModelAfter, any, any, any, any);
  module.def("plan", plan, any, any, any, any);
  module.def("verify_plan", verifyPlan, any, any, any);
  module.def("passes", [] { return toPython(passNames()); });
  module.def("targets", [] { return toPython(targets()); });
}

}  // namespace
}  // namespace ingot::python

NB_MODULE(_native, module) { ingot::python::define(module); }
