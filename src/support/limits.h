// What Ingot refuses, however valid, so that no file can ask for unbounded memory, stack or time. docs/limits.md states
// these. An operator's own limits are in its file.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ingot::limits {

constexpr int rank = 32;
/// Of subgraphs and function calls together.
constexpr int nesting = 64;
constexpr int expressionDepth = 2000;

/// In the file, with its functions inlined, and again as primitives.
constexpr int64_t nodes = 1'000'000;
/// The nodes imported more than once, as those of an unrolled loop are.
constexpr int64_t repeatedNodes = 200'000;
/// The tensors, attributes and names that a file lists.
constexpr int64_t entries = 8 * nodes;
/// Each of a node's primitives has a copy of its name, so a longer one is cut.
constexpr size_t nodeNameBytes = 1024;

/// Of one operator's decision trees: the splits, once each test is a `<=`, and the leaves' weights.
constexpr int64_t treeParts = int64_t{1} << 25;

constexpr int64_t tensorBytes = int64_t{1} << 34;
/// Of a tensor that is computed or expanded while compiling.
constexpr int64_t computedTensorBytes = int64_t{1} << 31;

// A step of constant folding is about one element read or made.
/// A node that takes more, beyond four for each element of its operands, is left for the bundle to compute.
constexpr int64_t foldingStepsOfNode = int64_t{1} << 25;
/// For the import, and for each pass.
constexpr int64_t foldingSteps = int64_t{1} << 28;
constexpr int64_t foldingStepsPerStoredByte = 64;
/// The import's share for values such as shapes. Each may decide the next, so their sum cannot be foreseen, and only a
/// small share keeps a refusal quick.
constexpr int64_t evaluationStepsOfImport = int64_t{1} << 22;
constexpr int64_t evaluationStepsPerStoredByte = 8;

/// Of calibration samples, which are read a part at a time unless they are in Fortran order.
constexpr size_t npyHeaderBytes = 1 << 16;
constexpr int64_t columnMajorElements = int64_t{1} << 26;

/// Of a profile, whose nesting is limited as above.
constexpr size_t yamlBytes = size_t{1} << 26;

/// Larger files are mapped.
constexpr int64_t copiedFileBytes = int64_t{1} << 28;

/// Of the tasks that a layer is divided into. ingot_pool.h has room for so many.
constexpr int threads = 64;

/// Each is a parameter of the entry.
constexpr size_t banks = 7;
constexpr size_t portPointers = 24;

}  // namespace ingot::limits
