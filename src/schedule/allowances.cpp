#include "schedule/allowances.h"

#include <algorithm>
#include <vector>

#include "graph/walks.h"
#include "kernels/conv/product_kernel.h"

namespace ingot {
namespace {

/// Inputs and constants lie elsewhere.
int64_t activationBytes(Value x) { return x.stored() || x.node->as<op::Input>() ? 0 : x.type().bytes(); }

void shareRam(std::span<const Node* const> order, Allowances& allowances) {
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
    allowances[node].ramBytes = std::max<int64_t>(peak - live, 0);
    for (const Value x : node->operands) {
      if (lastUser[x] != node) continue;
      live -= activationBytes(x);
      lastUser[x] = nullptr;
    }
  }
}

void shareFlash(std::span<const Node* const> order, KernelOptions options, Allowances& allowances) {
  std::vector<std::pair<const Node*, FlashOffer>> offers;
  const std::function<void(const Node&, double)> ask = [&](const Node& node, double runs) {
    options.spareBytes = allowances[&node].ramBytes;
    if (const std::optional<FlashOffer> offer = flashOfferOf(node, options))
      offers.emplace_back(&node, FlashOffer{offer->cycles * runs, offer->bytes});
    const auto* loop = node.as<op::Loop>();
    for (const Graph* body : bodiesOf(node)) {
      for (const auto& inner : body->nodes) ask(*inner, loop ? runs * static_cast<double>(loop->trips) : runs);
    }
  };
  for (const Node* node : order) ask(*node, 1);
  std::ranges::stable_sort(offers, std::greater(),
                           [](const auto& x) { return x.second.cycles / static_cast<double>(x.second.bytes); });
  int64_t left = options.spareFlashBytes;
  for (const auto& [node, offer] : offers) {
    if (offer.bytes > left) continue;
    allowances[node].flashBytes = offer.bytes;
    left -= offer.bytes;
  }
}

}  // namespace

Allowances allowancesOf(std::span<const Node* const> order, const KernelOptions& options) {
  Allowances allowances;
  if (!options.target.core().runsFromFlash) return allowances;
  shareRam(order, allowances);
  shareFlash(order, options, allowances);
  return allowances;
}

}  // namespace ingot
