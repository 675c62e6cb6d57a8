#include "facts.h"

#include <concepts>
#include <initializer_list>

namespace ingot::python {

namespace nb = nanobind;

namespace {

/// Converts as it is made, so that a record is written as a list of names and values.
struct Converted {
  nb::object object;

  // NOLINTBEGIN(google-explicit-constructor)
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Converted(Number number) : object(nb::cast(number)) {}
  Converted(const std::string& text) : object(toPython(text)) {}
  Converted(const ModelInfo& model) : object(toPython(model)) {}
  Converted(const VaryingAxis& varying);
  Converted(const TensorInfo& tensor);
  Converted(const DeclaredTensor& tensor);
  Converted(const EntryInfo& entry);
  Converted(const BankInfo& bank);
  Converted(const TargetInfo& target);
  Converted(const QuantizationInfo& info);
  Converted(const QuantizationInfo::Output& output);
  Converted(const QuantizationInfo::Layer& layer);
  Converted(const LayerProfile& layer);
  Converted(const Chip& chip);
  Converted(const Verification::Output& output);

  template <typename T>
  Converted(const std::optional<T>& value) : object(value ? Converted(*value).object : nb::none()) {}

  template <typename T>
  Converted(const std::vector<T>& items) {
    nb::list list;
    for (const T& item : items) list.append(Converted(item).object);
    object = nb::tuple(list);
  }

  template <typename T>
  Converted(const std::map<std::string, T>& items) : object(nb::dict()) {
    for (const auto& [key, item] : items) object[toPython(key)] = Converted(item).object;
  }
  // NOLINTEND(google-explicit-constructor)
};

struct Field {
  const char* name;
  Converted value;
};

nb::object record(const char* type, std::initializer_list<Field> fields) {
  const nb::dict keywords;
  for (const Field& field : fields) keywords[field.name] = field.value.object;
  return nb::module_::import_("ingot._facts").attr(type)(**keywords);
}

Converted::Converted(const VaryingAxis& varying)
    : object(record("VaryingAxis", {{"axis", varying.axis}, {"length", varying.length}, {"least", varying.least}})) {}

Converted::Converted(const TensorInfo& tensor)
    : object(record("TensorInfo", {{"name", tensor.name},
                                   {"dtype", tensor.dtype},
                                   {"shape", tensor.shape},
                                   {"nbytes", tensor.bytes},
                                   {"scale", tensor.scale},
                                   {"zero_point", tensor.zeroPoint},
                                   {"signature_name", tensor.signatureName},
                                   {"labels", tensor.labels},
                                   {"varying", tensor.varying},
                                   {"stream_axis", tensor.streaming.value_or(Streaming()).axis},
                                   {"delay", tensor.streaming.value_or(Streaming()).delay},
                                   {"window", tensor.streaming.value_or(Streaming()).window}})) {}

Converted::Converted(const DeclaredTensor& tensor)
    : object(record("DeclaredTensor", {{"name", tensor.name},
                                       {"dtype", tensor.dtype},
                                       {"shape", tensor.shape},
                                       {"signature_name", tensor.signatureName}})) {}

Converted::Converted(const EntryInfo& entry)
    : object(record("EntryInfo", {{"name", entry.name}, {"model", entry.model}, {"macs", entry.macs}})) {}

Converted::Converted(const BankInfo& bank)
    : object(record("BankInfo", {{"name", bank.name}, {"bytes", bank.bytes}, {"capacity", bank.capacity}})) {}

Converted::Converted(const QuantizationInfo& info)
    : object(record("QuantizationInfo", {{"fitted_samples", info.fittedSamples},
                                         {"held_out_samples", info.heldOutSamples},
                                         {"outputs", info.outputs},
                                         {"layers", info.layers}})) {}

Converted::Converted(const QuantizationInfo::Output& output)
    : object(record("QuantizedOutput", {{"name", output.name}, {"snr", output.snr}, {"agreement", output.agreement}})) {
}

Converted::Converted(const QuantizationInfo::Layer& layer)
    : object(record("QuantizedLayer", {{"name", layer.name},
                                       {"kind", layer.kind},
                                       {"precision", layer.precision},
                                       {"raised", layer.raised},
                                       {"low", layer.low},
                                       {"high", layer.high},
                                       {"snr", layer.snr},
                                       {"clipped", layer.clipped},
                                       {"blame", layer.blame}})) {}

Converted::Converted(const TargetInfo& target)
    : object(record("TargetInfo", {{"name", target.name}, {"description", target.description}})) {}

Converted::Converted(const LayerProfile& layer)
    : object(record("LayerProfile", {{"id", layer.id},
                                     {"sources", layer.sources},
                                     {"kernel", layer.kernel},
                                     {"result", layer.result},
                                     {"cost", layer.cost},
                                     {"macs", layer.macs},
                                     {"weight_bytes", layer.weightBytes},
                                     {"result_bytes", layer.resultBytes},
                                     {"modelled_cycles", layer.modelledCycles}})) {}

Converted::Converted(const Chip& chip)
    : object(record("Chip", {{"clock", chip.megahertz},
                             {"wait_states", chip.waitStates},
                             {"flash_width", chip.flashWidth},
                             {"code_cache", chip.codeCacheBytes},
                             {"data_cache", chip.dataCacheBytes},
                             {"prefetch", chip.prefetch}})) {}

Converted::Converted(const Verification::Output& output)
    : object(record("VerifiedOutput", {{"name", output.name}, {"agrees", output.agrees}, {"error", output.error}})) {}

}  // namespace

nb::object toPython(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), text.size(), "surrogateescape");
  if (!decoded) throw nb::python_error();
  return nb::steal(decoded);
}

nb::object toPython(const std::vector<std::string>& texts) { return Converted(texts).object; }

nb::object toPython(const ModelInfo& model) {
  return record("ModelInfo", {{"format", model.format},
                              {"inputs", model.inputs},
                              {"outputs", model.outputs},
                              {"states", model.states},
                              {"operator_counts", model.operatorCounts},
                              {"weight_bytes", model.weightBytes},
                              {"macs", model.macs},
                              {"notes", model.notes},
                              {"quantization", model.quantization},
                              {"signature", model.signature},
                              {"signatures", model.signatures}});
}

nb::object toPython(const ModelOutline& model) {
  return record("ModelOutline", {{"format", model.format},
                                 {"inputs", model.inputs},
                                 {"outputs", model.outputs},
                                 {"operator_counts", model.operatorCounts},
                                 {"signature", model.signature},
                                 {"signatures", model.signatures}});
}

nb::object toPython(const BundleInfo& bundle) {
  return record("BundleInfo", {{"name", bundle.name},
                               {"target", bundle.target},
                               {"constant_bytes", bundle.constantBytes},
                               {"mutable_bytes", bundle.mutableBytes},
                               {"activation_bytes", bundle.activationBytes},
                               {"code_bytes", bundle.codeBytes},
                               {"stack_bytes", bundle.stackBytes},
                               {"libm_functions", bundle.libmFunctions},
                               {"entries", bundle.entries},
                               {"banks", bundle.banks},
                               {"layout_id", bundle.layoutId}});
}

nb::object toPython(const std::vector<TargetInfo>& targets) { return Converted(targets).object; }

nb::object toPython(const OffsetPlan& plan) {
  const std::string fit = plan.fit == Fit::Fits ? "fits" : plan.fit == Fit::Impossible ? "impossible" : "gave up";
  return record("Plan",
                {{"offsets", plan.offsets}, {"height", plan.height}, {"lower_bound", plan.lowerBound}, {"fit", fit}});
}

nb::object toPython(const Profile& profile) {
  const std::string unit = profile.unit == Profile::Unit::Nanoseconds ? "nanoseconds" : "instructions";
  return record(
      "Profile",
      {{"unit", unit}, {"layers", profile.layers}, {"chip", profile.chip}, {"cycles_note", profile.cyclesNote}});
}

nb::object toPython(const Verification& verification) {
  return record("Verification",
                {{"outputs", verification.outputs}, {"first_difference", verification.firstDifference}});
}

}  // namespace ingot::python
