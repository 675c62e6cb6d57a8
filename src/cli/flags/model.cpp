#include "cli/flags/assignment.h"
#include "cli/flags/flags.h"
#include "cli/progress.h"
#include "support/error.h"

namespace ingot::cli {
namespace {

void addDimension(ModelOptions& options, const std::string& text) {
  const Assignment flag(text, "--dim SYMBOL=N or SYMBOL=1..N");
  const LengthRange range = flag.range();
  options.dimensions.erase(flag.name());
  options.dimensionRanges.erase(flag.name());
  if (range.least == range.most) {
    options.dimensions[flag.name()] = range.most;
  } else {
    options.dimensionRanges[flag.name()] = range;
  }
}

void addStream(ModelOptions& options, const std::string& text) {
  const Assignment flag(text, "--stream INPUT:AXIS=N or INPUT:AXIS=1..N");
  const std::string place = flag.name();
  const size_t colon = place.rfind(':');
  flag.require(colon != std::string::npos && colon > 0);
  const LengthRange range = flag.range();
  StreamedInput stream{.name = place.substr(0, colon), .block = range.most};
  if (flag.value().find("..") != std::string::npos) stream.least = range.least;
  stream.axis = flag.number<int>(place.substr(colon + 1));
  std::erase_if(options.streams, [&](const StreamedInput& earlier) { return earlier.name == stream.name; });
  options.streams.push_back(std::move(stream));
}

void addInputShape(ModelOptions& options, const std::string& text) {
  const Assignment flag(text, "--input-shape NAME=1x3x48x192");
  options.inputShapes[flag.name()] = flag.extents();
}

void addInputValue(ModelOptions& options, const std::string& text) {
  const Assignment flag(text, "--input-value NAME=NUMBER[,NUMBER]...");
  flag.require(!flag.value().empty());
  const bool isBool = flag.value() == "true" || flag.value() == "false";
  options.inputValues[flag.name()] =
      isBool ? std::vector{flag.value() == "true" ? 1.0 : 0.0} : flag.numbers<double>(flag.value(), ',');
}

void addState(ModelOptions& options, const std::string& text) {
  const Assignment flag(text, "--state INPUT=OUTPUT");
  flag.require(!flag.value().empty());
  options.states.emplace_back(flag.name(), flag.value());
}

void addCustomOperator(ModelOptions& options, const std::string& text) {
  const Assignment flag(text, "--custom-op TYPE=FUNCTION");
  options.customOperators.functions[flag.name()] = flag.value();
}

void addCustomResult(ModelOptions& options, const std::string& text) {
  const Assignment flag(text, "--custom-op-result NAME=float32:1x4");
  options.customOperators.results[flag.name()] = flag.value();
}

void addFeed(ModelOptions& chain, const std::string& text) {
  const Assignment flag(text, "--feed INPUT=OUTPUT");
  flag.require(!flag.value().empty());
  if (chain.then.empty()) usageError("--feed is for the model of a --then, so it must follow that");
  chain.then.back().feeds.emplace_back(flag.name(), flag.value());
}

/// How a file is read is said after it, so in a chain such a flag is for the last so far.
ModelOptions& ofLastModel(ModelOptions& chain) { return chain.then.empty() ? chain : chain.then.back().options; }

void addPixels(ModelOptions& options, const std::string& text) {
  const Assignment flag(text, "--pixels INPUT=MEAN/DEVIATION, as in x=0/255 or x=124,116,104/58,57,57");
  const size_t slash = flag.value().find('/');
  flag.require(slash != std::string::npos && slash > 0 && slash + 1 < flag.value().size());
  options.ports.pixels[flag.name()] = {flag.numbers<double>(flag.value().substr(0, slash), ','),
                                       flag.numbers<double>(flag.value().substr(slash + 1), ',')};
}

}  // namespace

void addModelFlags(Command& command, const std::function<ModelOptions&()>& options) {
  const auto into = [&](auto add) { return [=](const std::string& text) { add(ofLastModel(options()), text); }; };
  command.group = "Model";
  command.addRepeatable("--signature", "NAME", "Take this signature of a TFLite model, not the first",
                        [=](const std::string& name) { ofLastModel(options()).signature = name; });
  command.addRepeatable("--dim", "SYMBOL=[1..]N", "Fix a symbolic dimension, or take it at run time",
                        into(addDimension));
  command.addRepeatable("--input-shape", "NAME=1x3x48x192", "Fix an input's shape", into(addInputShape));
  command.addRepeatable("--input-value", "NAME=16000", "Turn an input into a constant", into(addInputValue));
  command.addRepeatable("--state", "IN=OUT",
                        "Keep an input and the output that feeds it inside the bundle; * matches any text",
                        into(addState));
  command.addRepeatable("--cut-input", "TENSOR[=float32:1x4]", "Begin the model at this tensor, which becomes an input",
                        [=](const std::string& text) { ofLastModel(options()).cutInputs.push_back(text); });
  command.addRepeatable("--cut-output", "TENSOR", "End the model at this tensor, in place of its own outputs",
                        [=](const std::string& name) { ofLastModel(options()).cutOutputs.push_back(name); });
  command.addRepeatable("--stream", "INPUT:AXIS=N", "Take a signal N samples a call, or with 1..N any number up to N",
                        [=](const std::string& text) { addStream(options(), text); });
  command.addRepeatable("--custom-op", "TYPE=FUNCTION", "Compute an operator with your own C function",
                        into(addCustomOperator));
  command.addRepeatable("--custom-op-result", "NAME=float32:1x4",
                        "Give the type of a custom operator's result, by the tensor's or the operator's name",
                        into(addCustomResult));
  command.addRepeatable("--then", "MODEL", "Pass the outputs on to this model; the flags above may follow for it",
                        [=](const std::string& path) { options().then.push_back({path}); });
  command.addRepeatable("--feed", "IN=OUT", "Say which output an input of that model takes",
                        [=](const std::string& text) { addFeed(options(), text); });
  command.add(Flag::Kind::Switch, "--updatable", "", "Give an object that also suits the weights of other trainings",
              [=](const std::string&) { options().updatable = true; });
  const auto addPortSwitch = [&](const char* name, const char* description, bool PortOptions::* field) {
    command.add(Flag::Kind::Switch, name, "", description, [=](const std::string&) { options().ports.*field = true; });
  };
  addPortSwitch("--float-inputs", "Take quantised inputs as float32", &PortOptions::floatInputs);
  addPortSwitch("--float-outputs", "Give quantised outputs as float32", &PortOptions::floatOutputs);
  addPortSwitch("--uint8-as-int8", "Take and give quantised uint8 as int8", &PortOptions::uint8AsInt8);
  addPortSwitch("--quantized-inputs", "Take as integers the float inputs that are only quantised",
                &PortOptions::quantizedInputs);
  addPortSwitch("--quantized-outputs", "Give as integers the float outputs that were only dequantised",
                &PortOptions::quantizedOutputs);
  command.addRepeatable("--channels-last", "INPUT", "Take an image with its channels last",
                        [=](const std::string& name) { options().ports.channelsLast.push_back(name); });
  command.addRepeatable("--pixels", "INPUT=MEAN/DEVIATION", "Take an image as uint8, and normalise it in the bundle",
                        [=](const std::string& text) { addPixels(options(), text); });
  addQuantizeFlags(command, options);
}

void addModelArguments(Command& command, ModelArguments& model) {
  command.addRequired("MODEL", "An ONNX or TFLite file", model.path);
  addModelFlags(command, [&model]() -> ModelOptions& { return model.options.model; });
  addCustomBitcodeFlag(command, model.options.object);
  command.addRepeatable(
      "--emit", "FORM", "object (the default), or c to run what GCC makes of that", [&model](const std::string& form) {
        model.options.object.emit = {choose("--emit", form, {"object", "c"}) == 0 ? Emit::Object : Emit::C};
      });
  addTargetFlags(command, model.options.target);
  addScheduleFlags(command, model.options);
}

ParsedModel parse(const ModelArguments& model) {
  return withProgress(model.options,
                      [&](const CompileOptions& options) { return ParsedModel(model.path, options.model, options); });
}

}  // namespace ingot::cli
