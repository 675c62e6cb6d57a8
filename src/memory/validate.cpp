#include "memory/validate.h"

#include <algorithm>
#include <numeric>

#include "support/error.h"

namespace ingot::memory {

void validateCapacity(std::optional<int64_t> capacity) {
  if (capacity && *capacity < 0) invalid("the capacity {} is negative", *capacity);
}

void validateSize(int64_t size) {
  if (size < 0) invalid("the size {} is negative", size);
  if (size > addressLimit) invalid("the size {} exceeds 2^60 bytes", size);
}

void validateAlignment(int64_t alignment) {
  if (alignment < 1 || alignment > addressLimit) invalid("the alignment {} is not between 1 and 2^60", alignment);
}

int64_t commonAlignment(int64_t valid, int64_t other) {
  validateAlignment(other);
  const int64_t factor = other / std::gcd(valid, other);
  if (valid > addressLimit / factor)
    invalid("the alignments {} and {} have no common multiple up to 2^60", valid, other);
  return valid * factor;
}

void validate(const LiveBuffer& buffer) {
  if (buffer.lower >= buffer.upper) {
    invalid("the lifetime is empty: a buffer is live over lower <= t < upper, but lower is {} and upper is {}",
            buffer.lower, buffer.upper);
  }
  validateSize(buffer.size);
  validateAlignment(buffer.alignment);
}

void validate(const OffsetProblem& problem) {
  const size_t count = problem.buffers.size();
  int64_t total = 0;
  for (size_t i = 0; i < count; ++i) {
    const LiveBuffer& buffer = problem.buffers[i];
    withContext(fmt::format("buffer {}", i), [&] { validate(buffer); });
    total += buffer.size + buffer.alignment - 1;
    if (total > addressLimit) invalid("the buffers together exceed 2^60 bytes");
  }
  for (const PermittedOverlap& overlap : problem.overlaps) {
    if (overlap.leader >= count || overlap.follower >= count || overlap.leader == overlap.follower) {
      invalid("an overlap names buffers {} and {}, but needs two different ones of the {}", overlap.leader,
              overlap.follower, count);
    }
    total += std::min(problem.buffers[overlap.leader].size, problem.buffers[overlap.follower].size);
    if (total > addressLimit) invalid("the buffers and their overlaps together exceed 2^60 bytes");
  }
}

}  // namespace ingot::memory
