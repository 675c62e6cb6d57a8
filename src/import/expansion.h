#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>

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
  /// For one who has caught a refusal: refuses again if it was this object's.
  void check() const;
  int64_t imported() const { return imported_; }

 private:
  struct Body {
    bool open = true;
    int64_t nodes = 0;
    int nesting = 0;  ///< 1 if it calls no other.
  };

  void addNodes(int64_t count);
  void reach(int depth);

  std::unordered_map<const void*, Body> bodies_;
  int64_t nodes_ = 0;
  int depth_ = 0;
  int deepest_ = 0;
  int64_t imported_ = 0;
  int64_t foreseen_ = 0;
};

}  // namespace ingot
