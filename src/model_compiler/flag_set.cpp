#include "model_compiler/flag_set.h"

#include <algorithm>

#include <fmt/format.h>

#include "model_compiler/words.h"
#include "support/command_line.h"
#include "support/error.h"
#include "support/suggestion.h"

namespace ingot::model_compiler {
namespace {

/// "true" or "false"
std::string switchValue(const std::string& name, const std::string& value) {
  if (value.empty() || value == "1" || value == "true" || value == "True" || value == "TRUE") return "true";
  if (value == "0" || value == "false" || value == "False" || value == "FALSE") return "false";
  usageError("-{} takes true or false, not '{}'", name, value);
}

}  // namespace

void FlagSet::add(const std::string& names, std::string form, std::string description, Setter set) {
  flags_.push_back({splitWords(names), std::move(form), std::move(description), group_, std::move(set)});
}

void FlagSet::addText(const std::string& names, std::string form, std::string description, std::string& field) {
  add(names, std::move(form), std::move(description), [&field](const std::string& value) { field = value; });
}

void FlagSet::addList(const std::string& names, std::string form, std::string description,
                      std::vector<std::string>& field) {
  add(names, std::move(form) + ",...", std::move(description), [&field](const std::string& value) {
    for (const std::string& part : splitAtCommas(value)) {
      if (!part.empty()) field.push_back(part);
    }
  });
}

void FlagSet::addSwitch(const std::string& names, std::string description, bool& field) {
  if (field) description += " (default: true)";
  add(names, "", std::move(description), [&field](const std::string& value) { field = value == "true"; });
}

void FlagSet::addNumber(const std::string& name, std::string description, std::function<void(double)> set) {
  add(name, "NUMBER", std::move(description), [name, set = std::move(set)](const std::string& value) {
    const std::optional<double> number = parseReal(value);
    if (!number || *number < 0) usageError("-{} takes a number that is not negative, not '{}'", name, value);
    set(*number);
  });
}

void FlagSet::addChoice(const std::string& name, std::string description, const std::vector<std::string>& words,
                        std::function<void(size_t)> set) {
  const std::string form = fmt::format("{}", fmt::join(words, "|"));
  add(name, form, std::move(description), [=, set = std::move(set)](const std::string& value) {
    const auto found = std::ranges::find(words, value);
    if (found == words.end()) usageError("-{} takes {}, not '{}'{}", name, form, value, suggestion(value, words));
    set(found - words.begin());
  });
}

FlagSet::Flag& FlagSet::find(const std::string& name) {
  std::vector<std::string> known;
  for (Flag& flag : flags_) {
    if (std::ranges::count(flag.names, name) > 0) return flag;
    for (const std::string& other : flag.names) known.push_back("-" + other);
  }
  usageError("there is no flag -{}{}; -help lists them", name, suggestion("-" + name, known));
}

void FlagSet::parse(const std::vector<std::string>& words) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (!word->starts_with('-')) usageError("'{}' is no flag; give the model as -model=FILE, and see -help", *word);
    const size_t start = word->starts_with("--") ? 2 : 1;
    const size_t equals = word->find('=');
    const std::string name = word->substr(start, equals - start);
    Flag& flag = find(name);
    std::string value = equals == std::string::npos ? "" : word->substr(equals + 1);
    if (flag.form.empty()) {
      value = switchValue(name, value);
    } else if (equals == std::string::npos) {
      if (++word == words.end()) usageError("-{0} needs a value, as in -{0}={1}", name, flag.form);
      value = *word;
    }
    flag.given = true;
    flag.set(value);
  }
}

std::vector<std::string> FlagSet::givenIn(const std::string& group) const {
  std::vector<std::string> names;
  for (const Flag& flag : flags_) {
    if (flag.given && flag.group == group) names.push_back("-" + flag.names.front());
  }
  return names;
}

std::string FlagSet::help(const std::vector<std::string>& groups) const {
  constexpr size_t column = 40;
  std::string text;
  for (const Flag* last = nullptr; const Flag& flag : flags_) {
    if (!groups.empty() && std::ranges::count(groups, flag.group) == 0) continue;
    if (!last || last->group != flag.group) text += fmt::format("\n{}:\n", flag.group);
    std::string line = fmt::format("  -{}{}{}", fmt::join(flag.names, ", -"), flag.form.empty() ? "" : "=", flag.form);
    if (!flag.description.empty()) {
      line += line.size() < column ? std::string(column - line.size(), ' ') : "\n" + std::string(column, ' ');
    }
    text += line + flag.description + '\n';
    last = &flag;
  }
  return text;
}

}  // namespace ingot::model_compiler
