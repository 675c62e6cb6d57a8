#include <random>

#include "api/array_tensors.h"
#include "api/build.h"
#include "api/info.h"
#include "api/true_lengths.h"
#include "ingot/run.h"
#include "run/finished_bundle.h"
#include "run/in_process.h"
#include "support/error.h"
#include "support/guard.h"

namespace ingot {

struct Session::Parts {
  ModelInfo info;
  std::unique_ptr<Runner> runner;
  /// With the lengths.
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
};

Session::Session(Parts parts) : parts_(std::make_unique<Parts>(std::move(parts))) {}

Session::Session(const ModelSource& model, const CompileOptions& options) : Session(model, options, Checks::On) {}

Session::Session(const ModelSource& model, const CompileOptions& options, Checks checks)
    : Session(ParsedModel(model, options.model, options), options, checks) {}

Session::Session(ParsedModel model, const CompileOptions& options, Checks checks) try {
  Build build = Build::toRun(options, {.checked = checks == Checks::On});
  build.add(runnableEntry, std::move(model));
  const Graph& graph = build.graphs.front();
  parts_ = std::make_unique<Parts>(
      Parts{build.models.front(), build.makeRunner(), infoOf(graph.inputs), infoOf(graph.outputs)});
} catch (const std::exception&) {
  rethrowAsError();
}

Session Session::ofBundle(const std::filesystem::path& bundle, const std::string& entry) try {
  FinishedBundle finished = readBundle(bundle, entry);
  const Program& program = finished.program;
  ModelInfo info{.format = "bundle for " + finished.target.spec.name,
                 .inputs = withoutLengths(infoOf(program.inputs)),
                 .outputs = withoutLengths(infoOf(program.outputs)),
                 .states = withoutLengths(infoOf(program.states)),
                 .weightBytes = program.regions.flash(),
                 .macs = finished.macs};
  addLabels(info, finished.labels);
  const auto load = [&] {
    return makeInProcessRunner(finished.code, {finished.entry, program}, finished.target, {.checked = false});
  };
  return Session(
      Parts{std::move(info), withContext(bundle.string(), load), infoOf(program.inputs), infoOf(program.outputs)});
} catch (const std::exception&) {
  rethrowAsError();
}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

const ModelInfo& Session::info() const { return parts_->info; }

std::vector<Array> Session::run(const std::vector<Array>& inputs) try {
  std::vector<Array> outputs;
  const std::vector<Tensor> results = parts_->runner->run(withLargestShapes(parts_->inputs, asTensors(inputs)));
  for (const Tensor& output : withTrueShapes(parts_->outputs, results)) outputs.push_back(toArray(output));
  return outputs;
} catch (const std::exception&) {
  rethrowAsError();
}

void Session::reset() { parts_->runner->reset(); }

std::vector<Array> seededInputs(const ModelInfo& model, uint64_t seed) try {
  // The standard fixes this engine's numbers, but not its distributions'.
  std::mt19937_64 random(seed);
  std::vector<Array> inputs;
  for (const TensorInfo& input : model.inputs) {
    const DType dtype = knownDtype(input.dtype);
    const bool wholeRange = isInteger(dtype) && (input.scale || sizeOf(dtype) == 1);
    inputs.push_back(toArray(Tensor::generate({dtype, input.shape}, [&](int64_t) {
      if (isFloat(dtype)) return Scalar::ofReal(dtype, static_cast<double>(random() >> 11) * 0x1p-52 - 1);
      return Scalar::ofBits(dtype, random() >> (wholeRange ? 64 - 8 * sizeOf(dtype) : 63));
    })));
  }
  return inputs;
} catch (const std::exception&) {
  rethrowAsError();
}

}  // namespace ingot
