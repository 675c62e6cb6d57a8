#pragma once

#include <string>

#include "ingot/error.h"

namespace ingot::testing {

/// The message with which `work` rejects its input.
template <typename Work>
std::string complaintOf(Work&& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.kind() == Error::Kind::Invalid ? error.what() : "another kind of error";
  }
  return "no error";
}

}  // namespace ingot::testing
