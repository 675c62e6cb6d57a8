// One inference as a row of columns: the caller's start, each kernel call, and the caller's end. Tasks that run at
// once share a column, and a loop's calls appear once.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "schedule/program.h"

namespace ingot {

/// What a buffer is for.
enum class Purpose : uint8_t { Weights, Table, Input, Output, State, Activation, Scratch };

struct Timeline {
  struct Column {
    std::optional<int> layer;
    int64_t usedBytes = 0;  ///< Of the working memory. Bytes that two buffers share count once.
  };
  /// Empty for a layer that only resets the state.
  struct LayerUse {
    int64_t runs = 0;   ///< In one inference, at most.
    double cycles = 0;  ///< Of all those runs, by the cost model.
    std::set<int> reads;
    std::set<int> writes;
  };
  struct Loop {
    Range columns;
    int64_t trips = 0;
    bool byRows = false;  ///< It takes its layers a few rows at a time.
  };

  std::vector<Column> columns;
  int64_t peak = 0;  ///< The first column that uses the most.
  std::vector<Loop> loops;
  /// These run parallel to the program's layers and buffers.
  std::vector<LayerUse> layers;
  std::vector<Purpose> purposes;
  std::vector<Range> lifetimes;
};

Timeline timelineOf(const Program& program);

/// For buffers in the order of their offsets: moves `covered` past this one, and gives the bytes that it adds.
int64_t extendCover(int64_t& covered, const Buffer& buffer);

}  // namespace ingot
