#include "running.h"

#include <mutex>

#include <nanobind/ndarray.h>

#include "facts.h"
#include "gil.h"
#include "ingot/run.h"
#include "options.h"
#include "read.h"
#include "support/error.h"

namespace ingot::python {
namespace {

/// The package has checked their types.
std::vector<Array> inputsOf(const ModelInfo& model, const nb::list& arrays) {
  const std::vector<TensorInfo>& types = model.inputs;
  if (arrays.size() != types.size()) usageError("the model takes {} inputs, not {}", types.size(), arrays.size());
  std::vector<Array> inputs;
  for (size_t i = 0; i < types.size(); ++i) {
    const auto array = nb::cast<nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>>(arrays[i]);
    const auto* start = static_cast<const std::byte*>(array.data());
    inputs.push_back(
        {types[i].dtype, {array.shape_ptr(), array.shape_ptr() + array.ndim()}, {start, start + array.nbytes()}});
  }
  return inputs;
}

/// A session that threads take turns with. Its lock is never awaited with the GIL held.
class SharedSession {
 public:
  explicit SharedSession(Session session) : session_(std::move(session)) {}

  nb::object info() const { return toPython(session_.info()); }

  nb::list run(const nb::list& arrays) {
    const std::vector<Array> inputs = inputsOf(session_.info(), arrays);
    nb::list outputs;
    for (const Array& output : inTurn([&] { return session_.run(inputs); })) {
      nb::list shape;
      for (const int64_t extent : output.shape) shape.append(extent);
      outputs.append(nb::make_tuple(shape, nb::bytearray(output.data.data(), output.data.size())));
    }
    return outputs;
  }

  void reset() {
    inTurn([&] { session_.reset(); });
  }

 private:
  template <typename Work>
  std::invoke_result_t<Work> inTurn(const Work& work) {
    const WithoutGil released;
    const std::lock_guard lock(mutex_);
    return work();
  }

  Session session_;
  std::mutex mutex_;
};

SharedSession* loadModel(nb::handle model, const nb::dict& keywords) {
  const ModelSource source = sourceOf(model);
  const CompileOptions options = loadOptionsFrom(keywords);
  return new SharedSession(withoutGil([&] { return Session(source, options, Session::Checks::Off); }));
}

SharedSession* loadFinished(nb::handle bundle, nb::handle entry) {
  const auto path = argument<std::filesystem::path>("bundle", bundle);
  const auto entryName = argument<std::string>("entry", entry);
  return new SharedSession(withoutGil([&] { return Session::ofBundle(path, entryName); }));
}

/// A model that has been read, so that the package can check its inputs before the wait for the compiler.
class Trial {
 public:
  Trial(nb::handle model, nb::dict keywords)
      : keywords_(std::move(keywords)), options_(loadOptionsFrom(keywords_)), model_(parse(sourceOf(model))) {}

  nb::object info() const { return toPython(model_.info()); }

  nb::object profile(nb::handle arrays, const nb::dict& chipKeywords) const {
    const Chip chip = chipFrom(chipKeywords);
    const std::vector<Array> inputs =
        arrays.is_none() ? std::vector<Array>() : inputsOf(model_.info(), nb::cast<nb::list>(arrays));
    return toPython(withoutGil([&] { return ingot::profile(model_, options_, inputs, chip); }));
  }

  nb::object verify(const nb::list& steps, double tolerance) const {
    std::vector<std::vector<Array>> inputs;
    for (const nb::handle step : steps) inputs.push_back(inputsOf(model_.info(), nb::cast<nb::list>(step)));
    return toPython(withoutGil([&] { return ingot::verify(model_, options_, inputs, tolerance); }));
  }

  nb::object verifySeeded(uint64_t seed, nb::handle steps, double tolerance) const {
    const auto count = as<std::optional<int64_t>>(steps);
    return toPython(withoutGil([&] { return ingot::verifySeeded(model_, options_, seed, count, tolerance); }));
  }

 private:
  ParsedModel parse(const ModelSource& source) const {
    return withoutGil([&] { return ParsedModel(source, options_.model, options_); });
  }

  /// They keep the options' callbacks alive.
  nb::dict keywords_;
  CompileOptions options_;
  ParsedModel model_;
};

}  // namespace

void defineRunning(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::class_<SharedSession>(module, "Session")
      .def("info", &SharedSession::info)
      .def("run", &SharedSession::run)
      .def("reset", &SharedSession::reset);
  module.def("load", loadModel, any, any);
  module.def("load_bundle", loadFinished, any, any);
  nb::class_<Trial>(module, "Trial")
      .def(nb::init<nb::handle, nb::dict>())
      .def("info", &Trial::info)
      .def("profile", &Trial::profile, any, any)
      .def("verify", &Trial::verify)
      .def("verify_seeded", &Trial::verifySeeded, any, any, any);
}

}  // namespace ingot::python
