#include "support/bisection.h"

#include <algorithm>

#include <gtest/gtest.h>

namespace ingot {
namespace {

TEST(Bisection, FindsTheLastThatHolds) {
  for (int64_t edge = 0; edge < 12; ++edge) {
    EXPECT_EQ(lastWhere(2, 9, [&](int64_t n) { return n <= edge; }), std::clamp<int64_t>(edge, 2, 9));
  }
  EXPECT_EQ(lastWhere(5, 3, [](int64_t) { return true; }), 5);
  EXPECT_EQ(lastWhere(0, INT64_MAX, [](int64_t n) { return n < INT64_MAX; }), INT64_MAX - 1);
}

}  // namespace
}  // namespace ingot
