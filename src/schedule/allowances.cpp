#include "schedule/allowances.h"

#include <algorithm>
#include <unordered_map>

#include "kernels/conv/product_kernel.h"

namespace ingot {
namespace {

/// Inputs and constants lie elsewhere.
int64_t activationBytes(Value x) { return x.constant() || x.node->as<op::Input>() ? 0 : x.type().bytes(); }

void shareRam(std::span<const Node* const> order, std::vector<Allowance>& allowances) {
  std::unordered_map<Value, const Node*> lastUser;
  int64_t peak = 0;
  for (const Node* node : order) {
    for (const Value x : node->operands) lastUser[x] = node;
  }
  for (const Node* node : order) {
    if (!node->as<op::Conv>() && !node->as<op::MatMul>()) continue;
    // A result that no node reads is an output.
    const int64_t result = lastUser.contains(node->result()) ? node->results[0].bytes() : 0;
    peak = std::max(peak, activationBytes(node->operands[0]) + result);
  }

  int64_t live = 0;
  for (const Node* node : order) {
    for (const Value result : node->allResults()) live += lastUser.contains(result) ? activationBytes(result) : 0;
    allowances[node->id].ramBytes = std::max<int64_t>(peak - live, 0);
    for (const Value x : node->operands) {
      if (lastUser[x] != node) continue;
      live -= activationBytes(x);
      lastUser[x] = nullptr;
    }
  }
}

void shareFlash(std::span<const Node* const> order, KernelOptions options, std::vector<Allowance>& allowances) {
  std::vector<std::pair<int, FlashOffer>> offers;
  for (const Node* node : order) {
    options.spareBytes = allowances[node->id].ramBytes;
    if (const std::optional<FlashOffer> offer = flashOfferOf(*node, options)) offers.emplace_back(node->id, *offer);
  }
  std::ranges::stable_sort(offers, std::greater(),
                           [](const auto& x) { return x.second.cycles / static_cast<double>(x.second.bytes); });
  int64_t left = options.spareFlashBytes;
  for (const auto& [id, offer] : offers) {
    if (offer.bytes > left) continue;
    allowances[id].flashBytes = offer.bytes;
    left -= offer.bytes;
  }
}

}  // namespace

std::vector<Allowance> allowancesOf(std::span<const Node* const> order, const KernelOptions& options) {
  std::vector<Allowance> allowances(order.empty() ? 0 : std::ranges::max(order, {}, &Node::id)->id + 1);
  if (!options.target.core().runsFromFlash) return allowances;
  shareRam(order, allowances);
  shareFlash(order, options, allowances);
  return allowances;
}

}  // namespace ingot
