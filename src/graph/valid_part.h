#pragma once

#include <algorithm>
#include <span>

#include "graph/reference/reference.h"
#include "support/error.h"

namespace ingot {

/// What lies within the lengths of `x`, which belongs to the port at `position`. `all` has a tensor for each port.
template <typename Ports>
Tensor validPart(const Tensor& x, const Ports& ports, size_t position, std::span<const Tensor> all) {
  Shape shape = x.shape();
  for (const VaryingAxis& varying : ports[position].varying) {
    const auto holdsLength = [&](const auto& port) { return port.name == varying.length; };
    const size_t port = std::ranges::find_if(ports, holdsLength) - ports.begin();
    ensure(port < all.size(), "a length has no port");
    const int64_t length = all[port].at(0).integer();
    ensure(length >= 0 && length <= shape[varying.axis], "a length exceeds its axis");
    shape[varying.axis] = length;
  }
  return shape == x.shape() ? x : reference::slice(x, {Dims(shape.size(), 0), Dims(shape.size(), 1), shape});
}

}  // namespace ingot
