#pragma once

#include <source_location>
#include <string_view>

#include <fmt/core.h>

#include "ingot/error.h"

namespace ingot {

[[noreturn]] void throwError(Error::Kind kind, fmt::string_view format, fmt::format_args arguments);

template <typename... Args>
[[noreturn]] void invalid(fmt::format_string<Args...> format, Args&&... arguments) {
  throwError(Error::Kind::Invalid, format, fmt::make_format_args(arguments...));
}

template <typename... Args>
[[noreturn]] void unsupported(fmt::format_string<Args...> format, Args&&... arguments) {
  throwError(Error::Kind::Unsupported, format, fmt::make_format_args(arguments...));
}

template <typename... Args>
[[noreturn]] void systemError(fmt::format_string<Args...> format, Args&&... arguments) {
  throwError(Error::Kind::System, format, fmt::make_format_args(arguments...));
}

template <typename... Args>
[[noreturn]] void usageError(fmt::format_string<Args...> format, Args&&... arguments) {
  throwError(Error::Kind::Usage, format, fmt::make_format_args(arguments...));
}

/// `Unsupported` for a size, which is no fault of the operator that happens to reach it.
class LimitError : public Error {
 public:
  explicit LimitError(const std::string& message) : Error(Kind::Unsupported, message) {}
};

template <typename... Args>
[[noreturn]] void overLimit(fmt::format_string<Args...> format, Args&&... arguments) {
  throw LimitError(fmt::vformat(format, fmt::make_format_args(arguments...)));
}

[[noreturn]] void internalError(std::string_view what, std::source_location where = std::source_location::current());

/// For Ingot's own invariants, in every build. The user's mistakes go through `invalid` and `unsupported`.
inline void ensure(bool holds, std::string_view what, std::source_location where = std::source_location::current()) {
  if (!holds) internalError(what, where);
}

/// Runs `work`; an error that it throws gains the prefix "CONTEXT: " and keeps its kind and class.
template <typename Work>
decltype(auto) withContext(std::string_view context, Work&& work) {
  try {
    return work();
  } catch (Error& error) {
    if (!context.empty()) error = Error(error.kind(), fmt::format("{}: {}", context, error.what()));
    throw;
  }
}

}  // namespace ingot
