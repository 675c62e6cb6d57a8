#include "cli/mistakes.h"

#include <fmt/format.h>

#include "support/error.h"
#include "support/suggestion.h"

namespace ingot::cli {
namespace {

/// A flag that `name` abbreviates, or else one that it resembles. Dashes would make any two flags seem alike.
std::string flagSuggestion(std::string_view name, const Command& command) {
  name.remove_prefix(std::min(name.find_first_not_of('-'), name.size()));
  if (name.size() < 3) return "";
  std::vector<std::string> known = {"help"};
  for (const Flag& flag : command.flags) {
    const std::string longest = flag.spellings().back();
    if (!longest.starts_with("--")) continue;
    if (known.emplace_back(longest.substr(2)).starts_with(name)) return fmt::format(" (did you mean '{}'?)", longest);
  }
  std::string text = suggestion(name, known);
  return text.empty() ? text : text.insert(text.find('\'') + 1, "--");
}

}  // namespace

const Command& commandNamed(const std::string& word, std::span<const Command> commands) {
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name == word) return command;
    names.push_back(command.name);
  }
  const std::string list = fmt::format("{}", fmt::join(names, ", "));
  names.insert(names.end(), {"--help", "--version"});
  usageError("there is no command '{}'{}; start with one of {}", word, suggestion(word, names), list);
}

void refuseArgument(const std::string& word, const Command& command, std::span<const Command> commands) {
  if (!word.starts_with('-')) usageError("'{}' is one argument too many; see `ingot {} --help`", word, command.name);
  const std::string name = word.substr(0, word.find('='));
  std::vector<std::string> owners;
  for (const Command& other : commands) {
    if (other.find(name)) owners.push_back(other.name);
  }
  if (!owners.empty()) usageError("{} is a flag of {}, but not of {}", name, fmt::join(owners, ", "), command.name);
  usageError("there is no flag '{}'{}; see `ingot {} --help`", name, flagSuggestion(name, command), command.name);
}

}  // namespace ingot::cli
