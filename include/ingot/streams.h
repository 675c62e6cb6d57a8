// A model of whole signals can take them a block at a time. docs/streams.md has the rules.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ingot {

struct StreamedInput {
  std::string name;
  int axis = 0;  ///< A negative one counts from the end.
  /// The samples of each call.
  int64_t block = 1;
  /// If given, each call says how many samples it has: from this many to `block`.
  std::optional<int64_t> least;
};

/// How an input or output of a streamed model relates to the model's own.
struct Streaming {
  /// Along which the blocks join. There is none for the result of the newest window.
  std::optional<int> axis;
  /// The model's sample t is sample t + delay of the joined blocks.
  int64_t delay = 0;
  /// Without an axis: the input samples that fill the window, or 0 if the result is that of all so far.
  int64_t window = 0;
};

}  // namespace ingot
