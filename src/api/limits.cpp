#include "api/limits.h"

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "schedule/regions.h"
#include "support/error.h"

namespace ingot {
namespace {

std::string describePeak(const Bundle& bundle) {
  const auto peakOf = [](const BundleEntry& entry) { return peakBytes(entry.program); };
  const Program& program = std::ranges::max_element(bundle.entries, {}, peakOf)->program;
  std::string text;
  for (const int index : layersAtPeak(program)) text += "\n  " + toString(program.layers[index]);
  return text.empty() ? "" : ". These layers set the peak:" + text;
}

class LimitSearch {
 public:
  LimitSearch(const CompileOptions& options, const Scheduler& schedule) : options_(options), schedule_(schedule) {}

  /// Nothing unless it fits both limits.
  std::optional<GeneratedBundle> attempt(const ScheduleOptions& scheduling) {
    GeneratedBundle made = withinRam(scheduling);
    if (options_.ramLimit && made.ram() > *options_.ramLimit) {
      if (!leastRam_ || made.ram() < leastRam_->ram()) leastRam_ = std::move(made);
    } else if (options_.flashLimit && made.flash() > *options_.flashLimit) {
      if (!leastFlash_ || made.flash() < leastFlash_->flash()) leastFlash_ = std::move(made);
    } else {
      return made;
    }
    return std::nullopt;
  }

  /// After attempts that all failed.
  [[noreturn]] void refuse() const {
    if (leastFlash_) {
      unsupported(
          "no code fits {} bytes of flash; the smallest{} needs --flash-limit {}, of which {} bytes are constants",
          *options_.flashLimit, options_.ramLimit ? " within the limit on RAM" : "", leastFlash_->flash(),
          leastFlash_->bundle.bytesOf(Region::Constants));
    }
    unsupported("no schedule fits {} bytes of RAM; the smallest needs --ram-limit {}, of which {} bytes are stack{}",
                *options_.ramLimit, leastRam_->ram(), leastRam_->code.stackBytes, describePeak(leastRam_->bundle));
  }

 private:
  /// Or else the smallest. Each round leaves more room for the stack than the last.
  GeneratedBundle withinRam(ScheduleOptions scheduling) const {
    for (int64_t stack = 0;;) {
      if (options_.ramLimit) scheduling.ramLimit = *options_.ramLimit - stack;
      GeneratedBundle made{schedule_(scheduling)};
      made.code = generateCode(made.bundle);
      if (!options_.ramLimit || made.ram() <= *options_.ramLimit) return made;
      if (made.bundle.regions().ram() > *scheduling.ramLimit) return made;
      stack = made.code.stackBytes;
    }
  }

  const CompileOptions& options_;
  const Scheduler& schedule_;
  std::optional<GeneratedBundle> leastRam_;
  /// Of those that fit the RAM.
  std::optional<GeneratedBundle> leastFlash_;
};

std::optional<GeneratedBundle> fitFlash(int64_t limit, ScheduleOptions scheduling, LimitSearch& search) {
  const auto spending = [&](int64_t bytes) {
    scheduling.spareFlashBytes = bytes;
    return search.attempt(scheduling);
  };
  if (scheduling.goal != Goal::Size) {
    if (auto fastest = spending(std::max<int64_t>(limit, 0))) return fastest;
    if (auto plain = spending(0)) {
      // Faster kernels have more code too, which their offers leave out.
      const int64_t room = limit - plain->flash();
      for (int64_t forCode = 0; forCode < room; forCode = std::max<int64_t>(2 * forCode, 1 << 10)) {
        if (auto faster = spending(room - forCode)) return faster;
      }
      return plain;
    }
  }
  if (scheduling.goal == Goal::Ram) scheduling.ramLimit = 0;
  scheduling.goal = Goal::Size;
  return spending(0);
}

}  // namespace

void checkLimits(const CompileOptions& options) {
  if ((!options.ramLimit && !options.flashLimit) || generatesMachineCode(options.object)) return;
  usageError("{}, which is unknown where another compiler generates the code",
             options.ramLimit ? "--ram-limit counts the stack" : "--flash-limit counts the code's size");
}

GeneratedBundle fitLimits(const CompileOptions& options, const ScheduleOptions& scheduling, const Scheduler& schedule) {
  LimitSearch search(options, schedule);
  std::optional<GeneratedBundle> found =
      options.flashLimit ? fitFlash(*options.flashLimit, scheduling, search) : search.attempt(scheduling);
  if (!found) search.refuse();
  return std::move(*found);
}

}  // namespace ingot
