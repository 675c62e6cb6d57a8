#include "kernels/tiles/helium_span.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "kernels/tiles/assembly.h"

namespace ingot {
namespace {

constexpr int vectorRegisters = 8;

/// A pointer that follows a sequence of loads, whose offsets have only seven bits.
struct WalkingPointer {
  static constexpr int64_t reach = 124;

  Assembly::Register name;
  /// In bytes from where it starts.
  Dims places;
  size_t next = 0;
  int64_t position = 0;

  /// The address operand of the next load.
  std::string take(Assembly& a, const Assembly::Register& spare) {
    const int64_t place = places[next++];
    const auto isFar = [&](size_t i) { return i < places.size() && std::abs(places[i] - position) > reach; };
    if (isFar(next - 1)) {
      a.add(name, name, place + reach - position, spare);
      position = place + reach;
      return fmt::format("[{}, #{}]", name, -reach);
    }
    const int64_t offset = place - position;
    const bool follows = offset > 0 && isFar(next);
    if (follows) position = place;
    return fmt::format("[{}, #{}]{}", name, offset, follows ? "!" : "");
  }
};

std::string wideningLoad(DType dtype) {
  return fmt::format("vldr{}.{}32", sizeOf(dtype) == 1 ? 'b' : 'h', isSignedInteger(dtype) ? 's' : 'u');
}

}  // namespace

/// Starts one instruction in each cycle, if any can start. Each pipe takes its own in their order.
class HeliumSpan::Scheduler {
 public:
  Scheduler(const HeliumSpan& span, const std::array<Pipe, 3>& preference) : span_(span) {
    for (int i = static_cast<int>(span.pixels_.size()); i < vectorRegisters; ++i) free_.push_back(i);
    for (const Load& load : span.loads_) usesLeft_.push_back(load.uses);
    for (; added_ < span.products_.size() || loaded_.size() < span.loads_.size(); ++now) {
      for (const Pipe pipe : preference) {
        if (busyUntil_[pipe] > now || !(pipe == Memory ? load() : pipe == Multiplier ? multiply() : add())) continue;
        busyUntil_[pipe] = now + 2;
        break;
      }
    }
  }

  std::vector<Instruction> instructions;
  int now = 0;

 private:
  struct Multiplied {
    int in = 0;
    int readyAt = 0;
  };

  int takeRegister() {
    const int taken = free_.front();
    free_.erase(free_.begin());
    return taken;
  }

  bool load() {
    if (loaded_.size() == span_.loads_.size()) return false;
    const Load& next = span_.loads_[loaded_.size()];
    // One register is always left for products.
    const bool hasRoom = free_.size() > (added_ < multiplied_.size() ? 0 : 1);
    if (next.source != Source::Bias && !hasRoom) return false;
    loaded_.push_back(next.source == Source::Bias ? static_cast<int>(next.index) : takeRegister());
    instructions.push_back({.pipe = Memory, .to = loaded_.back(), .load = next});
    return true;
  }

  bool multiply() {
    if (multiplied_.size() == span_.products_.size()) return false;
    const Product& next = span_.products_[multiplied_.size()];
    if (std::max(next.input, next.weight) >= loaded_.size()) return false;
    if (free_.empty() && usesLeft_[next.input] > 1 && usesLeft_[next.weight] > 1) return false;
    for (const size_t factor : {next.input, next.weight}) {
      if (--usesLeft_[factor] == 0) free_.push_back(loaded_[factor]);
    }
    multiplied_.push_back({takeRegister(), now + 2});
    instructions.push_back({Multiplier, multiplied_.back().in, loaded_[next.input], loaded_[next.weight]});
    return true;
  }

  bool add() {
    if (added_ == multiplied_.size() || multiplied_[added_].readyAt > now) return false;
    const Product& next = span_.products_[added_];
    if (next.bias && *next.bias >= loaded_.size()) return false;
    free_.push_back(multiplied_[added_++].in);
    instructions.push_back({Adder, next.pixel, next.bias ? loaded_[*next.bias] : next.pixel, free_.back()});
    return true;
  }

  const HeliumSpan& span_;
  std::vector<int> free_;
  std::vector<int> usesLeft_;
  /// The register of each load so far.
  std::vector<int> loaded_;
  std::vector<Multiplied> multiplied_;
  size_t added_ = 0;
  std::array<int, 3> busyUntil_{};
};

HeliumSpan::HeliumSpan(const ProductProblem& problem, std::vector<Pixel> pixels)
    : pixels_(std::move(pixels)), rowTaps_(problem.window[1].size) {
  listProducts(problem);
  std::array preference{Memory, Multiplier, Adder};
  do {
    Scheduler schedule(*this, preference);
    if (cycles_ > 0 && schedule.now >= cycles_) continue;
    cycles_ = schedule.now;
    instructions_ = std::move(schedule.instructions);
  } while (std::ranges::next_permutation(preference).found);
}

/// As many of a row's weights as there are registers for stay in them, while the inputs pass through.
void HeliumSpan::listProducts(const ProductProblem& problem) {
  const auto& [vertical, horizontal] = problem.window;
  const int count = static_cast<int>(pixels_.size());
  const int64_t heldWeights = vectorRegisters - count - 2;
  using Loaded = std::map<int64_t, size_t>;
  const auto use = [&](Loaded& loaded, Load load) {
    const auto [entry, isNew] = loaded.emplace(load.index, loads_.size());
    if (isNew) loads_.push_back(load);
    ++loads_[entry->second].uses;
    return entry->second;
  };

  Loaded biases;
  std::vector<bool> hasStarted(count);
  for (int64_t row = 0; row < vertical.size; ++row) {
    for (int64_t first = 0; first < rowTaps_; first += heldWeights) {
      std::multimap<int64_t, std::pair<int, int64_t>> byColumn;
      for (int64_t tap = first; tap < first + heldWeights; ++tap) {
        for (int pixel = 0; pixel < count; ++pixel) {
          if (tap < pixels_[pixel].taps.begin || tap >= pixels_[pixel].taps.end) continue;
          byColumn.emplace(pixel * horizontal.stride + tap * horizontal.dilation, std::pair(pixel, tap));
        }
      }
      Loaded inputs;
      Loaded weights;
      for (const auto& [column, product] : byColumn) {
        const auto [pixel, tap] = product;
        if (products_.empty()) columns_.begin = column;
        columns_ = {std::min(columns_.begin, column), std::max(columns_.end, column + 1)};
        const size_t weight = use(weights, {Source::Weight, row, tap});
        const size_t input = use(inputs, {Source::Input, row, column});
        products_.push_back({pixel, input, weight});
        if (hasStarted[pixel]) continue;
        hasStarted[pixel] = true;
        // The last pixel to start from a bias keeps it for the others.
        products_.back().bias = use(biases, {Source::Bias, 0, pixels_[pixel].bias});
        loads_[*products_.back().bias].index = pixel;
      }
    }
  }
  // A window may lie wholly in the padding.
  for (int pixel = 0; pixel < count; ++pixel) {
    if (!hasStarted[pixel]) loads_.push_back({Source::Bias, 0, pixel});
  }
}

Vals HeliumSpan::emit(Vals& rows, int64_t pixelStride, Val& block, int64_t biases, DType weightType) const {
  using Kind = Assembly::Kind;
  const DType input = rows.front().dtype();
  Assembly a(*block.builder);
  std::vector<WalkingPointer> pointers;
  for (const Val row : rows) pointers.push_back({a.holding(row, Kind::Low)});
  pointers.push_back({a.holding(block, Kind::Low)});
  const Assembly::Register spare = a.temporary(Kind::Link);
  std::vector<Assembly::Register> q;
  while (q.size() < pixels_.size()) q.push_back(a.result({DType::I32, lanes}, Kind::Vector));
  while (q.size() < vectorRegisters) q.push_back(a.temporary(Kind::Vector));

  const auto pointerOf = [&](const Load& load) -> WalkingPointer& {
    return load.source == Source::Input ? pointers[load.row] : pointers.back();
  };
  for (const Load& load : loads_) {
    pointerOf(load).places.push_back(
        load.source == Source::Input  ? (load.index - columns_.begin) * pixelStride * sizeOf(input)
        : load.source == Source::Bias ? lanes * 4 * pixels_[load.index].bias
                                      : lanes * (4 * biases + (load.row * rowTaps_ + load.index) * sizeOf(weightType)));
  }
  for (const auto& [pipe, to, left, right, load] : instructions_) {
    if (pipe != Memory) {
      a("{}.i32 {}, {}, {}", pipe == Multiplier ? "vmul" : "vadd", q[to], q[left], q[right]);
      continue;
    }
    const std::string address = pointerOf(load).take(a, spare);
    const DType dtype = load.source == Source::Input ? input : weightType;
    a("{} {}, {}", load.source == Source::Bias ? "vldrw.u32" : wideningLoad(dtype), q[to], address);
  }
  a.emit();

  for (size_t i = 0; i < rows.size(); ++i) rows[i] = a[pointers[i].name] + -pointers[i].position / sizeOf(input);
  block = a[pointers.back().name] + -pointers.back().position;
  return a[std::span(q).first(pixels_.size())];
}

}  // namespace ingot
