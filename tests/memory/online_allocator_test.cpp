#include "ingot/online_allocator.h"

#include <numeric>

#include <gmock/gmock.h>

#include "memory/complaint.h"
#include "memory/problems.h"

namespace ingot {
namespace {

using testing::complaintOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(OnlineAllocator, TakesTheSmallestHoleAndKeepsPeaks) {
  OnlineAllocator allocator(std::nullopt, 4);
  for (const auto& [handle, size] : {std::pair(1, 30), {2, 4}, {3, 8}, {4, 4}}) {
    ASSERT_TRUE(allocator.allocate(handle, size));
  }
  allocator.free(1);
  allocator.free(3);
  EXPECT_EQ(allocator.allocate(5, 7), (Segment{36, 7}));
  EXPECT_EQ(allocator.liveBytes(), 15);
  EXPECT_EQ(allocator.peakLiveBytes(), 46);
  EXPECT_EQ(allocator.peakHeight(), 48);
  EXPECT_DOUBLE_EQ(allocator.efficiency(), 46.0 / 48);

  allocator.reset();
  EXPECT_EQ(allocator.peakHeight(), 0);
  EXPECT_EQ(allocator.allocate(5, 1), (Segment{0, 1}));
  EXPECT_EQ(allocator.allocate(4, 1), (Segment{4, 1}));
}

TEST(OnlineAllocator, RejectsMisuseAndStaysAsItWas) {
  OnlineAllocator allocator;
  const int64_t limit = int64_t{1} << 60;
  ASSERT_TRUE(allocator.allocate(1, limit));
  EXPECT_EQ(complaintOf([&] { return allocator.allocate(1, 8); }), "handle 1 is already allocated");
  EXPECT_THAT(complaintOf([&] { return allocator.allocate(2, limit); }), HasSubstr("together exceed"));
  EXPECT_THAT(complaintOf([&] { return allocator.allocate(2, -1); }), HasSubstr("negative"));
  EXPECT_THAT(complaintOf([&] { return allocator.allocateEvicting(2, 1, {}, 0); }), HasSubstr("alignment 0"));
  EXPECT_THAT(complaintOf([] { return OnlineAllocator(8, limit).allocate(1, 1, 3); }), HasSubstr("common multiple"));
  EXPECT_EQ(allocator.segmentOf(2), std::nullopt);
  allocator.free(1);
  EXPECT_EQ(complaintOf([&] { allocator.free(1); }), "handle 1 is not allocated");
  EXPECT_EQ(allocator.liveBytes(), 0);
}

/// Who owns each byte.
using Owners = std::vector<std::optional<MemoryHandle>>;

std::set<MemoryHandle> ownersOf(const Owners& owners, Segment segment) {
  std::set<MemoryHandle> found;
  for (int64_t address = segment.offset; address < segment.end(); ++address) {
    if (owners.at(address)) found.insert(*owners[address]);
  }
  return found;
}

int64_t bytesOf(const Owners& owners, const std::set<MemoryHandle>& handles) {
  return std::ranges::count_if(owners, [&](const auto& owner) { return owner && handles.contains(*owner); });
}

std::optional<int64_t> fewestBytesToEvict(const Owners& owners, int64_t size, int64_t alignment,
                                          const std::set<MemoryHandle>& spared) {
  std::optional<int64_t> fewest;
  for (int64_t offset = 0; offset + size <= std::ssize(owners); offset += alignment) {
    const std::set<MemoryHandle> victims = ownersOf(owners, {offset, size});
    if (std::ranges::any_of(victims, [&](MemoryHandle victim) { return spared.contains(victim); })) continue;
    if (const int64_t bytes = bytesOf(owners, victims); !fewest || bytes < *fewest) fewest = bytes;
  }
  return fewest;
}

TEST(OnlineAllocator, AgreesWithAMapOfEveryByte) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    testing::Dice dice(seed);
    Owners owners(dice.roll(10, 40));
    const int64_t common = dice.roll(1, 3);
    OnlineAllocator allocator(owners.size(), common);
    const auto release = [&](MemoryHandle handle) { std::ranges::replace(owners, handle, std::nullopt); };
    for (int turn = 0; turn < 100; ++turn) {
      const auto someHandle = [&] { return static_cast<MemoryHandle>(dice.roll(0, 11)); };
      const MemoryHandle handle = someHandle();
      if (allocator.segmentOf(handle)) {
        allocator.free(handle);
        release(handle);
        continue;
      }
      const int64_t size = dice.roll(0, 12);
      const int64_t alignment = dice.roll(1, 4);
      const std::set<MemoryHandle> spared = {someHandle(), someHandle(), someHandle()};
      const auto fewest = fewestBytesToEvict(owners, size, std::lcm(common, alignment), spared);
      const auto result = allocator.allocateEvicting(handle, size, spared, alignment);
      ASSERT_EQ(result.has_value(), fewest.has_value());
      if (result) {
        const std::set<MemoryHandle> evicted(result->evicted.begin(), result->evicted.end());
        ASSERT_EQ(evicted, ownersOf(owners, result->segment));
        ASSERT_EQ(bytesOf(owners, evicted), *fewest);
        ASSERT_EQ(result->segment.offset % std::lcm(common, alignment), 0);
        ASSERT_EQ(allocator.segmentOf(handle), (Segment{result->segment.offset, size}));
        for (MemoryHandle victim : evicted) {
          ASSERT_FALSE(spared.contains(victim));
          release(victim);
        }
        std::fill_n(owners.begin() + result->segment.offset, size, handle);
      }
      for (int64_t address = 0; address < std::ssize(owners); ++address) {
        ASSERT_EQ(allocator.handleAt(address), owners[address]);
      }
    }
  }
}

TEST(OnlinePlan, CutsEvictedLifetimesShort) {
  const LiveBuffer buffers[] = {{0, 9, 6}, {1, 9, 4}, {2, 3, 3}, {3, 4, 4}};
  const OnlinePlan plan = planOnline(buffers, 10);
  EXPECT_THAT(plan.offsets, ElementsAre(0, 6, 6, 6));
  EXPECT_THAT(plan.evictions, ElementsAre(::testing::FieldsAre(1, 2)));
  EXPECT_EQ(plan.residencies[1], (LiveBuffer{1, 2, 4}));
  EXPECT_EQ(planOnline(buffers).peakHeight, 14);
}

TEST(OnlinePlan, SparesBuffersThatStartTogether) {
  const LiveBuffer buffers[] = {{0, 2, 6}, {0, 2, 6}};
  EXPECT_EQ(planOnline(buffers, 10).refused, 1);
}

}  // namespace
}  // namespace ingot
