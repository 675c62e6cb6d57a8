#pragma once

#include <vector>

#include "bundle/bundle.h"
#include "support/output_files.h"

namespace ingot {

/// Each stored constant once, by offset.
std::vector<const Buffer*> constantsOf(const Bundle& bundle);

/// What an updatable bundle of these graphs needs for its `preface`.
int64_t prefaceBytesOf(std::span<const Graph> graphs);
/// Where the preface has the scale of one of the bundle's tensors, if it does.
std::optional<int64_t> offsetOfScale(const Bundle& bundle, const Placeholder& tensor);

/// The constant region's image, in the target's byte order and with zeros for padding.
void writeConstants(const Bundle& bundle, const ByteSink& sink);
void writeConstants(const Program& program, const Target& target, const ByteSink& sink);

/// The same bytes as a C initialiser list without braces, twenty to a line.
void writeConstantsAsText(const Bundle& bundle, const ByteSink& sink);

}  // namespace ingot
