// How a command describes its flags. main.cpp parses by that description.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace ingot::cli {

using Setter = std::function<void(const std::string& value)>;

struct Flag {
  enum class Kind : uint8_t { Switch, Single, Repeatable, Required };

  Kind kind = Kind::Single;
  std::string names;  ///< Such as "-o,--output", or "MODEL" for a positional argument.
  std::string form;   ///< Of its value, such as "DIR".
  std::string description;
  std::string group;
  /// Setters run in the order of the command line, and throw usage errors.
  Setter set;

  /// The names one by one, the longest last.
  std::vector<std::string> spellings() const;
  bool isPositional() const { return !names.starts_with('-'); }
};

struct Command {
  std::string name;
  std::string summary;
  /// Shell lines: commands, and comments on those that follow.
  std::vector<std::string> examples;
  std::vector<Flag> flags;
  std::function<void()> run;
  /// The heading, in the help, of the flags that are added next.
  std::string group = "Options";
  /// The flags that the help shows first, in place of under their headings.
  std::vector<std::string> usualFlags;

  /// Makes the arguments, which live as long as the command.
  template <typename Arguments>
  Arguments& runs(void (*function)(const Arguments&)) {
    const auto arguments = std::make_shared<Arguments>();
    run = [=] { function(*arguments); };
    return *arguments;
  }

  /// Null if no flag has that spelling.
  const Flag* find(const std::string& name) const;

  void add(Flag::Kind kind, std::string names, std::string form, std::string description, Setter set);
  void addSwitch(std::string names, std::string description, bool& field, bool value = true);
  void addText(std::string names, std::string form, std::string description, std::string& field);
  void addRequired(std::string name, std::string description, std::string& field);
  void addRepeatable(std::string names, std::string form, std::string description, Setter set);
  void addInteger(const std::string& name, std::string description, int64_t lowest, int64_t highest,
                  std::function<void(int64_t)> set);
  void addByteCount(const std::string& name, std::string description, std::optional<int64_t>& field);

  template <typename Enum>
  using Words = std::vector<std::pair<std::string, Enum>>;

  /// A flag that takes one of some words, and sets an enumeration.
  template <typename Enum, typename Field>
  void addChoice(const std::string& name, std::string description, Field& field, const Words<Enum>& words) {
    std::vector<std::string> choices;
    for (const auto& word : words) choices.push_back(word.first);
    addChoice(name, std::move(description), choices, [&field, words](size_t i) { field = words[i].second; });
  }
  void addChoice(const std::string& name, std::string description, const std::vector<std::string>& choices,
                 std::function<void(size_t)> set);
};

/// The position of `word`. Any other word is a usage error that names the flag and the choices.
size_t choose(const std::string& flag, const std::string& word, const std::vector<std::string>& choices);

}  // namespace ingot::cli
