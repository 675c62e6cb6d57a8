#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

namespace ingot {

/// Sizes a model as it will be once each call of a body (a function or a subgraph) is replaced by that body's nodes.
/// Calls can double a model at each level, so this goes first, looks at each body once, and refuses too large a size.
class Expansion {
 public:
  /// Adds a body to the one that is being sized. `size` calls `addNode` and `addBody` for what it holds, and
  /// `description` is such as "function 'F'".
  void addBody(const void* identity, const std::string& description, const std::function<void()>& size);
  void addNode() { addNodes(1); }

  /// Counts a node that is really imported. Loops can make those more than were foreseen.
  void countImported();
  /// Refuses at once if `trips` more, each like all that was imported since `imported()` was `start`, would be too
  /// many.
  void foresee(int64_t start, int64_t trips);
  /// Refuses at once if every use of the body, were it to take `primitives` as this one does, would make too many.
  void foreseePrimitives(const void* body, int64_t primitives);
  /// For one who has caught a refusal: refuses again if it was this object's.
  void check() const;
  int64_t imported() const { return imported_; }

 private:
  struct Body {
    int64_t nodes = 0;
    int nesting = 0;  ///< 1 if it calls no other.
    std::vector<Body*> callees;
    int64_t uses = 0;
  };

  void countUses();
  void addNodes(int64_t count);
  void reach(int depth);

  std::unordered_map<const void*, Body> bodies_;
  std::vector<Body*> open_;
  std::vector<Body*> calleesFirst_;
  int64_t nodes_ = 0;
  int deepest_ = 0;
  int64_t imported_ = 0;
  int64_t foreseen_ = 0;
  int64_t foreseenPrimitives_ = 0;
};

}  // namespace ingot
