#include <algorithm>

#include "fuzz/readers.h"
#include "ingot/buffer_table.h"
#include "ingot/online_allocator.h"
#include "support/error.h"

namespace ingot::fuzz {

void csv(Input input) {
  const BufferTable table = readBufferTable(asText(input));
  try {
    const BufferTable again = readBufferTable(table.toCsv());
    ensure(again.ids == table.ids &&
               std::ranges::equal(again.buffers, table.buffers, {}, &LiveBuffer::size, &LiveBuffer::size),
           "it reads back as another table");
  } catch (const Error& error) {
    internalError(fmt::format("{}\n{}", error.what(), table.toCsv()));
  }
  const OffsetPlan plan = planOffsets({table.buffers}, {.steps = 1000});
  toSvg(Drawing{{}, table.buffers, plan.offsets, table.ids, plan.height, plan.lowerBound});
  planOnline(table.buffers, plan.lowerBound);
}

}  // namespace ingot::fuzz
