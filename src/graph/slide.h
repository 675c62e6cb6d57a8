// What those who make and read `op::Slide` have in common.
#pragma once

#include <optional>
#include <span>

#include "graph/builder.h"

namespace ingot {

/// The same results from a concatenation and its slices.
GraphBuilder::Values expandSlide(GraphBuilder& builder, const op::Slide& slide, std::span<const Value> operands);

/// The schedule changes a slide's state in place, so few other nodes may see it. Empty if the graph keeps to that.
std::string_view misuseOfSlides(const Graph& graph);

/// The rows that a dilated window reads, as one piece for each of its taps.
struct SparseTaps {
  Dims starts;
  int64_t rows = 0;
  /// What gives the same outputs from those pieces, joined.
  WindowAxis window;
};

/// For a window without padding. There are none unless they leave out enough rows to be worth a copy: any, if the
/// reader `copiesAnyway`.
std::optional<SparseTaps> sparseTaps(const WindowAxis& window, int64_t outputs, bool copiesAnyway);

/// An order for the axes of a history, in which each of its rows is dense. Channels before the rows of an image go
/// last, where convolutions leave them.
Dims rowsFirst(int rank, int axis);

}  // namespace ingot
