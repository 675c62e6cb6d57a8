#include "cli/command.h"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>

#include "cli/byte_count.h"
#include "support/error.h"
#include "support/number.h"
#include "support/suggestion.h"

namespace ingot::cli {

std::vector<std::string> Flag::spellings() const {
  std::vector<std::string> list;
  std::istringstream stream(names);
  for (std::string name; std::getline(stream, name, ',');) list.push_back(name);
  return list;
}

const Flag* Command::find(const std::string& name) const {
  for (const Flag& flag : flags) {
    if (std::ranges::count(flag.spellings(), name) > 0) return &flag;
  }
  return nullptr;
}

void Command::add(Flag::Kind kind, std::string names, std::string form, std::string description, Setter set) {
  flags.push_back({kind, std::move(names), std::move(form), std::move(description), group, std::move(set)});
}

void Command::addSwitch(std::string names, std::string description, bool& field, bool value) {
  add(Flag::Kind::Switch, std::move(names), "", std::move(description),
      [&field, value](const std::string&) { field = value; });
}

void Command::addText(std::string names, std::string form, std::string description, std::string& field) {
  add(Flag::Kind::Single, std::move(names), std::move(form), std::move(description),
      [&field](const std::string& text) { field = text; });
}

void Command::addRequired(std::string name, std::string description, std::string& field) {
  addText(std::move(name), "", std::move(description), field);
  flags.back().kind = Flag::Kind::Required;
}

void Command::addRepeatable(std::string names, std::string form, std::string description, Setter set) {
  add(Flag::Kind::Repeatable, std::move(names), std::move(form), std::move(description), std::move(set));
}

void Command::addInteger(const std::string& name, std::string description, int64_t lowest, int64_t highest,
                         std::function<void(int64_t)> set) {
  add(Flag::Kind::Single, name, "N", std::move(description), [=, set = std::move(set)](const std::string& text) {
    const std::optional value = numberIn<int64_t>(text);
    if (!value || *value < lowest || *value > highest) {
      usageError("{} takes a whole number from {} to {}, not '{}'", name, lowest, highest, text);
    }
    set(*value);
  });
}

void Command::addByteCount(const std::string& name, std::string description, std::optional<int64_t>& field) {
  add(Flag::Kind::Single, name, "BYTES", std::move(description),
      [&field, name](const std::string& text) { field = parseByteCount(name, text); });
}

void Command::addChoice(const std::string& name, std::string description, const std::vector<std::string>& choices,
                        std::function<void(size_t)> set) {
  add(Flag::Kind::Single, name, fmt::format("{}", fmt::join(choices, "|")), std::move(description),
      [=, set = std::move(set)](const std::string& word) { set(choose(name, word, choices)); });
}

size_t choose(const std::string& flag, const std::string& word, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, word);
  if (found != choices.end()) return found - choices.begin();
  usageError("{} takes one of {}, not '{}'{}", flag, fmt::join(choices, ", "), word, suggestion(word, choices));
}

}  // namespace ingot::cli
