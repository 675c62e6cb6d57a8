#include <algorithm>

#include "import/axes.h"
#include "import/lengths/length_builder.h"
#include "import/onnx/known_uniform.h"
#include "import/onnx/operator_table.h"

namespace ingot::onnx {
namespace {

/// A loop that cannot be a real one is unrolled, up to this many trips.
constexpr int64_t maxUnrolledTrips = 1024;

Values tensorsOf(const Operands& operands) {
  Values values;
  for (const Operand& operand : operands) {
    if (operand.sequence)
      unsupported("a sequence cannot pass through control flow that is decided when the bundle runs");
    if (!operand.value) invalid("a value is missing");
    values.push_back(operand.value);
  }
  return values;
}

Operands partOf(const Operands& operands, size_t first, size_t end) {
  return {operands.begin() + first, operands.begin() + end};
}

Value asCondition(GraphBuilder& builder, Value x) { return builder.cast(builder.reshape(x, {}), DType::Bool); }

std::optional<bool> knownCondition(GraphBuilder& builder, Value x) {
  const std::optional<Scalar> value = knownUniform(builder, asCondition(builder, x));
  return value ? std::optional(value->bits() != 0) : std::nullopt;
}

void requireSameTypes(const Values& a, const Values& b, std::string_view what) {
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (a[i].type() != b[i].type()) {
      unsupported("{}, {} and {}, but a bundle's shapes are fixed", what, toString(a[i].type()), toString(b[i].type()));
    }
  }
}

/// Where the branches give different extents, each result is stored with the larger, and gets a length.
class UnevenBranches {
 public:
  /// Whether they differ only in their extents.
  bool note(const LengthBuilder& lengths, const Values& first, const Values& second) {
    bool differ = false;
    for (size_t i = 0; i < std::min(first.size(), second.size()); ++i) {
      if (first[i].dtype() != second[i].dtype() || first[i].rank() != second[i].rank()) return false;
      auto& axes = results_.emplace_back();
      for (int axis = 0; axis < first[i].rank(); ++axis) {
        const Quantity a = lengths.extentOf(first[i], axis);
        const Quantity b = lengths.extentOf(second[i], axis);
        axes.push_back(
            {a == b ? std::optional(a) : std::nullopt, {std::min(a.least(), b.least()), std::max(a.most(), b.most())}});
        differ = differ || a != b;
      }
    }
    return differ && first.size() == second.size();
  }

  /// A branch's outputs, followed by their lengths.
  Values pack(const LengthBuilder& lengths, Values outputs) const {
    for (size_t i = 0; i < results_.size(); ++i) {
      Shape shape;
      for (const Axis& axis : results_[i]) {
        if (!axis.common) outputs.push_back(lengths.valueOf(lengths.extentOf(outputs[i], std::ssize(shape))));
        shape.push_back(axis.range.most);
      }
      outputs[i] = lengths.resized(lengths.stored(outputs[i]), shape);
    }
    return outputs;
  }

  Values unpack(const LengthBuilder& lengths, const Values& packed) const {
    Values values;
    auto length = packed.begin() + std::ssize(results_);
    for (const std::vector<Axis>& axes : results_) {
      Extents extents;
      for (const Axis& axis : axes)
        extents.push_back(axis.common ? *axis.common : lengths.lengthOf(*length++, axis.range));
      values.push_back(lengths.declare(packed[values.size()], extents));
    }
    return values;
  }

 private:
  struct Axis {
    std::optional<Quantity> common;
    LengthRange range;
  };

  std::vector<std::vector<Axis>> results_;
};

Results branch(const Call& call) {
  GraphBuilder& builder = call.builder();
  const auto import = [&](GraphBuilder& into, bool condition) {
    return call.scope().importSubgraph(call.graph(condition ? "then_branch" : "else_branch"), into, {});
  };
  if (const std::optional<bool> known = knownCondition(builder, call.input(0))) return import(builder, *known);

  const Value condition = asCondition(builder, call.input(0));
  const LengthBuilder lengths(builder);
  try {
    Values first;
    return builder.branch(
        condition, [&](GraphBuilder& inner) { return first = tensorsOf(import(inner, true)); },
        [&](GraphBuilder& inner) {
          Values second = tensorsOf(import(inner, false));
          if (UnevenBranches uneven; lengths.quantities().hasLengths() && uneven.note(lengths, first, second))
            throw uneven;
          requireSameTypes(first, second, "its branches give two types");
          return second;
        });
  } catch (const UnevenBranches& uneven) {
    const auto side = [&](bool holds) {
      return [&, holds](GraphBuilder& inner) {
        return uneven.pack(LengthBuilder(inner), tensorsOf(import(inner, holds)));
      };
    };
    return uneven.unpack(lengths, builder.branch(condition, side(true), side(false)));
  }
}

/// The inputs of Loop are the most trips, a condition, and the carried values. Its body takes the trip's number, the
/// condition and the carried values, and gives the condition, the carried values and the scan outputs.
class LoopImporter {
 public:
  explicit LoopImporter(const Call& call)
      : call_(call),
        builder_(call.builder()),
        lengths_(builder_),
        body_(call.graph("body")),
        initial_(partOf(call.operands(), std::min(call.inputCount(), 2), call.inputCount())) {
    if (body_.outputs.size() < 1 + initial_.size()) invalid("its body has too few outputs");
    if (call.hasInput(0)) {
      limit_ = builder_.cast(builder_.reshape(call.input(0), {}), DType::I64);
      if (const std::optional<Scalar> known = knownUniform(builder_, limit_)) {
        if (known->integer() < INT32_MAX) trips_ = std::max<int64_t>(known->integer(), 0);
        limit_ = {};
      } else if (lengths_.followsLengths(limit_)) {
        length_ = compute([](const Expr& n) { return max(n, 0); }, asExtent(lengths_.contentsOf(limit_)->front()));
        trips_ = length_->most();
      }
    }
    condition_ = call.hasInput(1) ? asCondition(builder_, call.input(1)) : yes(builder_);
  }

  /// Prefers the forms that give the least code.
  Operands import() const {
    try {
      return rolled();
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::Unsupported) throw;
      if (std::optional<Operands> results = unrolled()) return *std::move(results);
      throw;
    }
  }

 private:
  struct MayStopEarly {};

  static Value yes(GraphBuilder& builder) { return builder.constant(Scalar::ofInteger(DType::Bool, 1)); }
  bool hasScanOutputs() const { return body_.outputs.size() > 1 + initial_.size(); }

  /// Some exporters declare the trip's number and the condition as lists of one.
  Value asParameter(GraphBuilder& builder, size_t index, Value scalar) const {
    const bool declared = index < body_.inputs.size() && body_.inputs[index].shape;
    return declared ? builder.reshape(scalar, Shape(body_.inputs[index].shape->size(), 1)) : scalar;
  }

  /// The body runs only while the condition holds. Without a condition among the inputs, the body's is ignored.
  Operands trip(GraphBuilder& builder, Value number, Operands carried) const {
    carried.insert(carried.begin(),
                   {asParameter(builder, 0, builder.cast(number, DType::I64)), asParameter(builder, 1, yes(builder))});
    Operands outputs = call_.scope().importSubgraph(body_, builder, carried);
    outputs[0] = call_.hasInput(1) ? asCondition(builder, tensorsOf({outputs[0]})[0]) : yes(builder);
    return outputs;
  }

  Values rolledTrip(GraphBuilder& builder, Value number, const Values& carried) const {
    Values outputs = tensorsOf(trip(builder, number, {carried.begin(), carried.end()}));
    requireSameTypes(carried, {outputs.begin() + 1, outputs.end()}, "a carried value has two types");
    return outputs;
  }

  Operands rolled() const {
    if (trips_ && knownCondition(builder_, condition_) == true) {
      try {
        return Results(counted()).operands;
      } catch (const MayStopEarly&) {
        return Results(conditional()).operands;
      }
    }
    return Results(conditional()).operands;
  }

  Values counted() const {
    return lengths_.loop(length_.value_or(lengths_.fixed(*trips_)), tensorsOf(initial_),
                         [&](GraphBuilder& body, Value number, const Values& carried) {
                           const Values outputs = rolledTrip(body, number, carried);
                           if (knownCondition(body, outputs[0]) != true) throw MayStopEarly();
                           return Values(outputs.begin() + 1, outputs.end());
                         });
  }

  Values conditional() const {
    if (hasScanOutputs() && !trips_)
      unsupported("nothing bounds the length of its scan outputs; give it a constant trip count");
    const auto goOn = [&](GraphBuilder& builder, Value condition, Value done) {
      if (!limit_) return condition;
      return builder.map([](Expr holds, Expr last, Expr limit) { return holds & (cast(DType::I64, last) + 1 < limit); },
                         condition, done, limit_);
    };
    // It carries the condition, the number of trips done, and the model's values.
    const Value none = builder_.constant(Scalar::ofInteger(DType::I32, 0));
    Values carried = tensorsOf(initial_);
    carried.insert(carried.begin(),
                   {goOn(builder_, condition_, builder_.constant(Scalar::ofInteger(DType::I32, -1))), none});
    bool stopsItself = static_cast<bool>(limit_);
    Values results = builder_.loop(
        trips_.value_or(INT32_MAX), true, carried, [&](GraphBuilder& body, Value number, const Values& state) {
          Values outputs = rolledTrip(body, number, {state.begin() + 2, state.end()});
          stopsItself = stopsItself || knownCondition(body, outputs[0]) != true;
          outputs[0] = goOn(body, outputs[0], number);
          outputs.insert(outputs.begin() + 1, body.map([](Expr done) { return done + 1; }, state[1]));
          return outputs;
        });
    if (hasScanOutputs() && (stopsItself || feedsScanOutputsOn())) {
      const Quantity done = lengths_.lengthOf(results[1], {0, *trips_});
      for (Value& rows : std::span(results).subspan(carried.size())) {
        Extents extents = lengths_.extentsOf(rows);
        extents[0] = done;
        rows = lengths_.declare(lengths_.stored(rows), extents);
      }
    } else if (hasScanOutputs()) {
      call_.scope().model().addNote(fmt::format("if loop '{}' does not start, its scan outputs are {} rows of zeros",
                                                nameOf(call_.node()), *trips_));
    }
    return {results.begin() + 2, results.end()};
  }

  bool feedsScanOutputsOn() const {
    const auto& outputs = call_.node().outputs;
    return std::any_of(outputs.begin() + std::min(initial_.size(), outputs.size()), outputs.end(),
                       [&](std::string_view name) { return call_.scope().feedsOtherNodes(name); });
  }

  /// Nothing unless the trips are few, and every trip's condition is known when compiling.
  std::optional<Operands> unrolled() const {
    if (limit_ || trips_.value_or(0) > maxUnrolledTrips) return std::nullopt;
    Expansion& expansion = call_.scope().model().expansion;
    Operands carried = initial_;
    std::vector<Values> scanned(body_.outputs.size() - 1 - carried.size());
    std::optional<bool> running = knownCondition(builder_, condition_);
    for (int64_t number = 0; number < trips_.value_or(INT32_MAX) && running != false; ++number) {
      if (!running || number == maxUnrolledTrips) return std::nullopt;
      const int64_t start = expansion.imported();
      const int64_t primitivesBefore = builder_.nodeCount();
      const Operands outputs = trip(builder_, builder_.constant(Scalar::ofInteger(DType::I64, number)), carried);
      if (trips_ && !call_.hasInput(1)) {
        expansion.foresee(start, *trips_ - number - 1);
        expansion.foreseePrimitives(&body_, (builder_.nodeCount() - primitivesBefore) * (*trips_ - number));
      }
      running = knownCondition(builder_, outputs[0].value);
      carried = partOf(outputs, 1, 1 + carried.size());
      const Values rows = tensorsOf(partOf(outputs, 1 + carried.size(), outputs.size()));
      for (size_t i = 0; i < rows.size(); ++i) scanned[i].push_back(insertAxis(builder_, rows[i], 0));
    }
    for (const Values& rows : scanned) {
      if (rows.empty()) return std::nullopt;
      carried.emplace_back(builder_.concat(rows, 0));
    }
    return carried;
  }

  const Call& call_;
  GraphBuilder& builder_;
  LengthBuilder lengths_;
  const GraphProto& body_;
  Operands initial_;
  std::optional<int64_t> trips_;
  Value limit_;                     ///< The most trips, if that is known only when the bundle runs.
  std::optional<Quantity> length_;  ///< The same, if lengths decide it.
  Value condition_;
};

Results loop(const Call& call) { return LoopImporter(call).import(); }

int64_t entryOf(const Call& call, std::string_view attribute, size_t index) {
  const Dims list = call.integers(attribute);
  if (!list.empty() && index >= list.size()) invalid("attribute '{}' is too short", attribute);
  return list.empty() ? 0 : list[index];
}

/// `inputs` are the states, then the tensors to scan.
Values scanOnce(const Call& call, GraphBuilder& builder, const Values& inputs) {
  const int64_t states = std::ssize(inputs) - call.count("num_scan_inputs");
  if (states < 0 || call.graph("body").outputs.size() < states) invalid("it has too few inputs or outputs");
  Values sequences;
  for (size_t i = 0; i < inputs.size() - states; ++i) {
    const Value x = inputs[states + i];
    const Value steps = moveAxis(builder, x, wrapAxis(entryOf(call, "scan_input_axes", i), x.rank()), 0);
    const bool backwards = entryOf(call, call.opset() < 9 ? "directions" : "scan_input_directions", i) != 0;
    sequences.push_back(backwards ? reverseAxis(builder, steps, 0) : steps);
  }
  const LengthBuilder lengths(builder);
  LengthBuilder::Axes times;
  for (Value& sequence : sequences) times.emplace_back(&sequence, 0);
  const Quantity trips = lengths.agree(times).value_or(lengths.extentOf(sequences[0], 0));
  for (Value& sequence : sequences) {
    if (lengths.extentOf(sequence, 0) != trips) invalid("its scan inputs differ in length");
    sequence = lengths.stored(sequence, 0);
  }

  const auto step = [&](GraphBuilder& body, Value trip, const Values& carried) {
    Operands arguments(carried.begin(), carried.end());
    for (const Value sequence : sequences) arguments.emplace_back(body.gather(sequence, trip, 0));
    return tensorsOf(call.scope().importSubgraph(call.graph("body"), body, arguments));
  };
  Values results = lengths.loop(trips, {inputs.begin(), inputs.begin() + states}, step);
  for (size_t i = 0; i < results.size() - states; ++i) {
    Value& x = results[states + i];
    if (entryOf(call, "scan_output_directions", i) != 0) x = reverseAxis(builder, x, 0);
    x = moveAxis(builder, x, 0, wrapAxis(entryOf(call, "scan_output_axes", i), x.rank()));
  }
  return results;
}

Results scan(const Call& call) {
  if (call.opset() >= 9) return scanOnce(call, call.builder(), call.inputs());
  // In opset 8, the first input holds lengths, and all the others have a batch axis.
  if (call.hasInput(0)) unsupported("sequence lengths are not supported");
  const LengthBuilder lengths(call.builder());
  return lengths.loop(lengths.extentOf(call.inputOfMinimumRank(1, 1), 0), {},
                      [&](GraphBuilder& body, Value trip, const Values&) {
                        Values inputs;
                        for (int i = 1; i < call.inputCount(); ++i)
                          inputs.push_back(body.gather(call.input(i), trip, 0));
                        return scanOnce(call, body, inputs);
                      });
}

constexpr Operator controlFlowTable[] = {
    {"If", branch, "else_branch then_branch",
     "Unless the condition is known when compiling, both branches must give the same ranks, and without run-time "
     "lengths the same shapes."},
    {"Loop", loop, "body",
     "One whose shapes or slices change from trip to trip is unrolled, up to 1024 trips. One that stops early needs a "
     "bound on its trips for scan outputs."},
    {"Scan", scan,
     "body directions<9 num_scan_inputs scan_input_axes>=9 scan_input_directions>=9 scan_output_axes>=9 "
     "scan_output_directions>=9",
     "No `sequence_lens` in opset 8."},
};

}  // namespace

OperatorTable controlFlowOperators() { return controlFlowTable; }

}  // namespace ingot::onnx
