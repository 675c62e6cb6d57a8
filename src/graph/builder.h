#pragma once

#include <functional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graph/graph.h"

namespace ingot {

class GraphBuilder;

/// Stands between a builder, with those of its bodies, and whoever adds to it.
class Interceptor {
 public:
  virtual ~Interceptor() = default;

  /// Gives the node that stands for the one asked for. It adds nodes with `addAsIs`.
  virtual const Node& add(GraphBuilder& builder, Op op, std::vector<Value> operands) = 0;
  /// A body's parameter is `outer`, or begins as that if it is carried.
  virtual void bind(Value parameter, Value outer, bool isCarried) = 0;
  /// Gives what stands for a value that becomes an output.
  virtual Value leave(GraphBuilder& builder, Value value) = 0;
};

/// Appends nodes to a graph. Operands that do not suit a primitive are refused as `Invalid`, with their shapes.
/// The named methods add nothing where the result would be the operand itself. Axes are never negative.
class GraphBuilder {
 public:
  using Values = std::vector<Value>;

  GraphBuilder() = default;

  /// Asks whoever builds for nodes that would be the same for another training of the model.
  void setUpdatable(bool updatable) { updatable_ = updatable; }
  bool isUpdatable() const { return parent_ ? parent_->isUpdatable() : updatable_; }

  /// Names the model's nodes that the nodes added from here on stand for.
  void setSources(std::vector<std::string> sources) { sources_ = std::move(sources); }
  /// Names a computed value that has no name yet, and so too what it is a reshape or a transpose of.
  void giveName(Value value, std::shared_ptr<const TensorName> name);

  Value addInput(std::string name, TensorType type, std::optional<Quantization> quantization = {});
  void addOutput(std::string name, Value value, std::optional<Quantization> quantization = {});
  /// Gives the state's current value. It stays the same from one inference to the next unless `updateState` is called.
  Value addState(std::string name, Tensor initial);
  void updateState(Value current, Value next);
  /// Null if there is none. Valid until the next is added.
  const State* stateNamed(std::string_view name) const;
  Graph finish() &&;

  /// It must outlive the building.
  void setInterceptor(Interceptor* interceptor) { interceptor_ = interceptor; }
  Interceptor* interceptor() const { return interceptor_; }
  bool isBody() const { return parent_ != nullptr; }

  const Node& add(Op op, Values operands);
  const Node& addAsIs(Op op, Values operands);
  int64_t nodeCount() const { return std::ssize(graph_.nodes); }

  Value constant(Tensor value);
  /// Of rank 0.
  Value constant(Scalar value);
  Value iota(TensorType type, int axis);

  Value reshape(Value x, Shape shape);
  Value transpose(Value x, Dims permutation);
  Value slice(Value x, Dims starts, Dims steps, Shape shape);
  Value sliceAxis(Value x, int axis, int64_t start, int64_t extent, int64_t step = 1);
  /// By NumPy's rule, so `x` may have a lower rank.
  Value broadcast(Value x, Shape shape);
  /// A negative amount crops.
  Value pad(Value x, Dims before, Dims after, Scalar value);
  Value concat(Values parts, int axis);
  Value mask(Value x, int axis, Value length, std::optional<Scalar> fill = {});
  Value append(Value x, Value length, Value more, Value count, int axis);
  Value gather(Value data, Value indices, int axis, int batchAxes = 0);
  Value scatter(Value data, Value indices, Value updates, std::optional<Combiner> combiner = {}, Value count = {});

  /// The operands broadcast by NumPy's rule.
  Value mapAll(Values operands, const std::function<Expr(std::span<const Expr>)>& body);
  /// map([](Expr x, Expr y) { return x * y + 1; }, a, b)
  template <typename Body, std::same_as<Value>... Operands>
  Value map(const Body& body, Operands... operands) {
    return mapAll({operands...}, [&](std::span<const Expr> arguments) {
      return [&]<size_t... Index>(std::index_sequence<Index...>) -> Expr {
        return body(arguments[Index]...);
      }(std::index_sequence_for<Operands...>());
    });
  }
  Value cast(Value x, DType dtype);

  // These have no epilogue yet, so the result has the accumulator's type: by default, that of `x`.
  Value reduce(Value x, Combiner combiner, Dims axes, std::optional<DType> accumulator = {});
  Value reduceWindow(Value x, Combiner combiner, std::vector<WindowAxis> window, std::optional<DType> accumulator = {});
  Value conv(Value x, Value filter, std::array<WindowAxis, 2> window, int64_t groups, Product product);
  /// The operands have rank 2 or more, and their leading axes broadcast by NumPy's rule.
  Value matmul(Value a, Value filter, Product product);
  Value normalize(Value x, int axis, double epsilon, bool centered);

  Value cumulate(Value x, Combiner combiner, int axis);
  Value softmax(Value x, int axis, bool logarithm = false);
  /// The values, then the indices.
  std::pair<Value, Value> topK(Value x, int axis, int64_t k, bool largest);

  // A body is built in a builder of its own, and may use values of the enclosing builders freely: they become its
  // parameters, except that constants are copied in.

  /// Gives the next carried values, then the collected ones.
  using LoopBody = std::function<Values(GraphBuilder& body, Value trip, const Values& carried)>;
  using Branch = std::function<Values(GraphBuilder& branch)>;
  Values loop(int64_t trips, bool conditional, Values carried, const LoopBody& body);
  Values branch(Value condition, const Branch& thenBranch, const Branch& elseBranch);

  /// The builder of the whole graph, which alone has states.
  GraphBuilder& outermost() { return parent_ ? parent_->outermost() : *this; }
  /// Those of the loops around this body, from the outermost.
  Values tripNumbers() const;

  /// The enclosing builder's value that has become this parameter of a body. Null for any other value.
  Value capturedAs(Value parameter) const;

  /// The value's contents if constants alone decide them, looking through the enclosing builders. Results are cached.
  /// Gives nothing for contents that would take memory or time out of proportion to those constants.
  std::optional<Tensor> evaluate(Value value);

 protected:
  Graph graph_;

 private:
  explicit GraphBuilder(GraphBuilder* parent)
      : parent_(parent), interceptor_(parent->interceptor_), sources_(parent->sources_) {}

  bool owns(Value value) const;
  /// What stands for `value` in this graph.
  Value capture(Value value);
  /// Ends a body: its inputs are those declared so far, then `captures`.
  std::shared_ptr<const Graph> finishBody(const Values& captures) &&;
  Value withRank(Value x, int rank);
  std::optional<std::vector<Tensor>> evaluateNode(const Node& node);

  GraphBuilder* parent_ = nullptr;
  Value trip_;  ///< Null unless this is a loop's body.
  bool updatable_ = false;
  Interceptor* interceptor_ = nullptr;
  std::vector<std::string> sources_;
  Values captures_;  ///< The enclosing builders' values that have become parameters.
  std::unordered_map<Value, Value> innerOf_;
  std::unordered_map<Value, Value> outerOf_;
  std::unordered_map<const Node*, std::optional<std::vector<Tensor>>> evaluated_;
};

}  // namespace ingot
