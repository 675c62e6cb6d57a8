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

[[noreturn]] void internalError(std::string_view what, std::source_location where = std::source_location::current());

/// For Ingot's own invariants, in every build. The user's mistakes go through `invalid` and `unsupported`.
inline void ensure(bool holds, std::string_view what, std::source_location where = std::source_location::current()) {
  if (!holds) internalError(what, where);
}

/// Runs `work`; an error that it throws gains the prefix "CONTEXT: " and keeps its kind.
template <typename Work>
decltype(auto) withContext(std::string_view context, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}: {}", context, error.what()));
  }
}

}  // namespace ingot
