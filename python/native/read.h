// Python values to C++ ones. A value of the wrong type is a usage error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nanobind/nanobind.h>

#include "support/error.h"

namespace ingot::python {

namespace nb = nanobind;

[[noreturn]] void expected(std::string_view what, nb::handle given);

/// Of a sequence or set. A string or path counts as a list of one, and a mapping as a list of pairs.
std::vector<nb::object> itemsOf(nb::handle value);

/// Which of the names the value is.
size_t choiceOf(nb::handle value, const std::vector<std::string>& names);

/// `Reader<T>::read(value, result)`. Other files specialise it for their own types.
template <typename T>
struct Reader;

void read(nb::handle value, bool& result);
void read(nb::handle value, int& result);
void read(nb::handle value, int64_t& result);
void read(nb::handle value, size_t& result);
void read(nb::handle value, double& result);
void read(nb::handle value, std::string& result);
void read(nb::handle value, std::filesystem::path& result);
/// From a number, or an array or nested sequences of them.
void read(nb::handle value, std::vector<double>& result);

template <typename T>
void read(nb::handle value, T& result) {
  Reader<T>::read(value, result);
}

template <typename T>
T as(nb::handle value) {
  T result{};
  read(value, result);
  return result;
}

/// An error names it.
template <typename T>
T argument(const char* name, nb::handle value) {
  return withContext(name, [&] { return as<T>(value); });
}

template <typename Enum>
void readChoice(nb::handle value, Enum& result, std::initializer_list<std::pair<const char*, Enum>> choices) {
  std::vector<std::string> names;
  for (const auto& choice : choices) names.emplace_back(choice.first);
  result = choices.begin()[choiceOf(value, names)].second;
}

template <typename T>
struct Reader<std::optional<T>> {
  static void read(nb::handle value, std::optional<T>& result) {
    result = value.is_none() ? std::nullopt : std::optional(as<T>(value));
  }
};

template <typename T>
struct Reader<std::vector<T>> {
  static void read(nb::handle value, std::vector<T>& result) {
    result.clear();
    for (const nb::object& item : itemsOf(value)) result.push_back(as<T>(item));
  }
};

template <typename First, typename Second>
struct Reader<std::pair<First, Second>> {
  static void read(nb::handle value, std::pair<First, Second>& result) {
    const std::vector<nb::object> items = itemsOf(value);
    if (items.size() != 2) expected("a mapping or pairs", value);
    result = {as<First>(items[0]), as<Second>(items[1])};
  }
};

template <typename Key, typename Value>
struct Reader<std::map<Key, Value>> {
  static void read(nb::handle value, std::map<Key, Value>& result) {
    for (const auto& [key, item] : as<std::vector<std::pair<Key, Value>>>(value)) result[key] = item;
  }
};

}  // namespace ingot::python
