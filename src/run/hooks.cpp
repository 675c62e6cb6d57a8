#include "run/hooks.h"

#include <algorithm>
#include <span>
#include <utility>

#include "kernels/hooks.h"
#include "run/driver/row_ports.h"

namespace ingot {
namespace {

// The hooks get no context, and run on the thread that called the entry.
thread_local RowPort* currentRowPorts = nullptr;

int readRowsInProcess(int input, int first, int count, uint8_t* rows) {
  return moveRows(currentRowPorts, 2 * input, first, count, rows);
}

int writeRowsInProcess(int output, int first, int count, uint8_t* rows) {
  return moveRows(currentRowPorts, 2 * output + 1, first, count, rows);
}

int yieldInProcess() { return 0; }

/// A copy is made as late as it may be, so that code which does not wait for it goes wrong.
thread_local std::pair<uint8_t*, std::span<const uint8_t>> currentCopy;

int startCopyInProcess(uint8_t* to, const uint8_t* from, int bytes) {
  currentCopy = {to, {from, from + bytes}};
  return 0;
}

int finishCopyInProcess() {
  std::ranges::copy(currentCopy.second, currentCopy.first);
  return 0;
}

}  // namespace

void* hookInProcess(std::string_view symbol) {
  const auto found =
      std::ranges::find_if(hookTable(), [&](const HookFacts& facts) { return symbol.ends_with(facts.suffix); });
  if (found == hookTable().end()) return nullptr;
  switch (found->hook) {
    case Hook::ReadRows: return reinterpret_cast<void*>(readRowsInProcess);
    case Hook::WriteRows: return reinterpret_cast<void*>(writeRowsInProcess);
    case Hook::Yield: return reinterpret_cast<void*>(yieldInProcess);
    case Hook::StartCopy: return reinterpret_cast<void*>(startCopyInProcess);
    case Hook::FinishCopy: return reinterpret_cast<void*>(finishCopyInProcess);
  }
  return nullptr;
}

void useInProcess(const RowPortStore& store) { currentRowPorts = store.table(); }

}  // namespace ingot
