#include "options.h"

#include <algorithm>

#include "option_values.h"
#include "read.h"
#include "support/error.h"
#include "support/suggestion.h"

namespace ingot::python {

template <>
struct Reader<std::vector<ChainedModel>> {
  static void read(nb::handle value, std::vector<ChainedModel>& result);
};

namespace {

/// Sets a field from its keyword, unless that is absent or None.
class Keywords {
 public:
  explicit Keywords(nb::dict given) : given_(std::move(given)) {}

  template <typename T>
  void operator()(const char* keyword, T& field) {
    known_.emplace_back(keyword);
    if (!given_.contains(keyword)) return;
    const nb::object value = given_[keyword];
    if (!value.is_none()) withContext(keyword, [&] { read(value, field); });
  }

  /// For a field that holds a path as a string.
  void path(const char* keyword, std::string& field) {
    std::filesystem::path path = field;
    (*this)(keyword, path);
    field = path.string();
  }

  void refuseOthers() const {
    for (const auto& [key, value] : given_) {
      const auto keyword = as<std::string>(key);
      if (std::ranges::find(known_, keyword) != known_.end()) continue;
      usageError("there is no option '{}' here{}", keyword, suggestion(keyword, known_));
    }
  }

 private:
  nb::dict given_;
  std::vector<std::string> known_;
};

void takeModelOptions(Keywords& take, ModelOptions& options) {
  take("signature", options.signature);
  std::map<std::string, LengthRange> dimensions;
  take("dims", dimensions);
  for (const auto& [symbol, range] : dimensions) {
    if (range.least == range.most) {
      options.dimensions[symbol] = range.most;
    } else {
      options.dimensionRanges[symbol] = range;
    }
  }
  take("input_shapes", options.inputShapes);
  take("input_values", options.inputValues);
  take("states", options.states);
  take("cut_inputs", options.cutInputs);
  take("cut_outputs", options.cutOutputs);
  take("quantize", options.quantize.type);
  take("calibration", options.quantize);
  take("weight_bits", options.quantize.weightBits);
  take("min_snr", options.quantize.minSnr);
  take("keep_float", options.quantize.keepFloat);
  take("streams", options.streams);
  take("custom_ops", options.customOperators.functions);
  take("custom_op_results", options.customOperators.results);
  take("then", options.then);
  take("updatable", options.updatable);
  take("float_inputs", options.ports.floatInputs);
  take("float_outputs", options.ports.floatOutputs);
  take("uint8_as_int8", options.ports.uint8AsInt8);
  take("quantized_inputs", options.ports.quantizedInputs);
  take("quantized_outputs", options.ports.quantizedOutputs);
  take("channels_last", options.ports.channelsLast);
  take("pixels", options.ports.pixels);
}

/// A model, or a pair of one and its options.
ChainedModel chainedModelOf(nb::handle value) {
  const bool isPair = PyTuple_Check(value.ptr());
  constexpr std::string_view wanted = "a model, a pair of one and a dict of options, or a list of those";
  if (isPair && (nb::len(value) != 2 || !nb::isinstance<nb::dict>(value[1]))) expected(wanted, value);
  const nb::object model = isPair ? nb::object(value[0]) : nb::borrow(value);
  const nb::module_ sources = nb::module_::import_("ingot._source");
  if (!nb::cast<bool>(sources.attr("is_model")(model))) expected(wanted, value);
  ChainedModel link{sourceOf(sources.attr("path_or_bytes")(model))};
  Keywords take(isPair ? nb::cast<nb::dict>(value[1]) : nb::dict());
  takeModelOptions(take, link.options);
  take("feeds", link.feeds);
  take.refuseOthers();
  return link;
}

void takeLoadOptions(Keywords& take, CompileOptions& options) {
  takeModelOptions(take, options.model);
  take("target", options.target.preset);
  take("triple", options.target.triple);
  take("arch", options.target.architecture);
  take("cpu", options.target.cpu);
  take("features", options.target.features);
  take("float_abi", options.target.floatAbi);
  take("relocation_model", options.target.relocation);
  take("code_model", options.target.codeModel);
  take("abi", options.target.abi);
  take("optimize", options.optimize);
  take("ram_limit", options.ramLimit);
  take("flash_limit", options.flashLimit);
  take("input_rows", options.inputRows);
  take("output_rows", options.outputRows);
  take("yield_every", options.yieldCycles);
  take("threads", options.threads);
  take("overwrite_inputs", options.overwriteInputs);
  take("ring_states", options.ringStates);
  take("remove_dead_channels", options.removeDeadChannels);
  take("reuse_memory", options.reuseMemory);
  take("banks", options.memory.banks);
  take("stage_weights", options.memory.stagingBytes);
  take("port_pointers", options.memory.portPointers);
  take("share_ports", options.memory.sharePorts);
  take("emit", options.object.emit);
  take("custom_op_bitcode", options.object.customBitcode);
  take("progress", options.progress);
}

void takeCompileOptions(Keywords& take, CompileOptions& options) {
  takeLoadOptions(take, options);
  take("api", options.bundle.api);
  take("shared_states", options.sharedStates);
  take("wrapper", options.bundle.wrapper);
  take("report", options.bundle.report);
  take("embed_weights", options.bundle.weights.embed);
  take("weights_bin", options.bundle.weights.binary);
  take("weights_txt", options.bundle.weights.text);
  take("weights_section", options.bundle.weights.section);
  take("code_section", options.bundle.codeSection);
  take("alignment", options.bundle.alignment);
  take("verbose_header", options.bundle.verboseHeader);
  take("header_text", options.bundle.headerText);
  take("package", options.bundle.package);
  take("hide_symbols", options.object.hideSymbols);
  take("extra_objects", options.object.extraObjects);
  take("archive_as_object", options.object.archiveAsObject);
  take("llvm_opt", options.object.optimizer);
  take("llvm_compiler", options.object.compiler);
  take("linker", options.object.linker);
  take("debug_info", options.debug.debugInfo);
  take("instrument", options.debug.instrument);
  take("callbacks", options.debug.callbacks);
  take("trace", options.debug.trace);
  take.path("dump_tensors", options.debug.tensorFolder);
}

void takeChip(Keywords& take, Chip& chip) {
  take("clock", chip.megahertz);
  take("wait_states", chip.waitStates);
  take("flash_width", chip.flashWidth);
  take("code_cache", chip.codeCacheBytes);
  take("data_cache", chip.dataCacheBytes);
  take("prefetch", chip.prefetch);
}

template <typename Options>
Options optionsFrom(const nb::dict& given, void (*takeAll)(Keywords&, Options&)) {
  Keywords keywords(given);
  Options options;
  takeAll(keywords, options);
  keywords.refuseOthers();
  return options;
}

}  // namespace

void Reader<std::vector<ChainedModel>>::read(nb::handle value, std::vector<ChainedModel>& result) {
  if (!PyList_Check(value.ptr())) return result.push_back(chainedModelOf(value));
  for (const nb::object& item : itemsOf(value)) result.push_back(chainedModelOf(item));
}

ModelSource sourceOf(nb::handle model) {
  if (!PyBytes_Check(model.ptr())) return withContext("model", [&] { return as<std::filesystem::path>(model); });
  const auto* start = reinterpret_cast<const std::byte*>(PyBytes_AsString(model.ptr()));
  return ModelSource::fromBytes({start, start + PyBytes_Size(model.ptr())});
}

ModelOptions modelOptionsFrom(const nb::dict& keywords) { return optionsFrom(keywords, takeModelOptions); }
CompileOptions loadOptionsFrom(const nb::dict& keywords) { return optionsFrom(keywords, takeLoadOptions); }
CompileOptions compileOptionsFrom(const nb::dict& keywords) { return optionsFrom(keywords, takeCompileOptions); }
Chip chipFrom(const nb::dict& keywords) { return optionsFrom(keywords, takeChip); }

}  // namespace ingot::python
