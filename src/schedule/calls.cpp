#include "schedule/calls.h"

namespace ingot {

void forEachCall(std::span<const Step> steps, const std::function<void(const Call&)>& visit) {
  for (const Step& step : steps) {
    if (const auto* call = std::get_if<Call>(&step.action)) visit(*call);
    if (const auto* loop = std::get_if<Repeat>(&step.action)) forEachCall(loop->body, visit);
    if (const auto* branch = std::get_if<Branch>(&step.action)) {
      forEachCall(branch->thenBlock, visit);
      forEachCall(branch->elseBlock, visit);
    }
  }
}

bool isPaced(const Step& step) {
  const auto* call = std::get_if<Call>(&step.action);
  return call && call->pace;
}

}  // namespace ingot
