#pragma once

#include <functional>
#include <string>

#include <gtest/gtest.h>

#include "ingot/error.h"
#include "support/mapped_file.h"

namespace ingot {

inline std::string readCases(const std::string& name) { return std::string(mapFile(INGOT_CASES "/" + name).text()); }

/// The message of the error, of that kind, that `work` must throw.
inline std::string refusalOf(const std::function<void()>& work, Error::Kind kind = Error::Kind::Invalid) {
  try {
    work();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), kind) << error.what();
    return error.what();
  }
  return "(accepted)";
}

}  // namespace ingot
