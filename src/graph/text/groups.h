// Lists in parentheses.
#pragma once

#include <string>
#include <vector>

#include "graph/text/printing.h"
#include "graph/text/reader.h"

namespace ingot::text {

template <typename Items, typename Print>
std::string printGroup(const Items& items, const Print& print) {
  std::vector<std::string> texts;
  for (const auto& item : items) texts.push_back(print(item));
  return "(" + join(texts) + ")";
}

template <typename Parse>
auto parseGroup(Reader& reader, const Parse& parse) {
  std::vector<decltype(parse(reader))> items;
  reader.expect("(");
  while (reader.nextItem(")", items.empty())) items.push_back(parse(reader));
  return items;
}

}  // namespace ingot::text
