// Flags in LLVM's syntax: one dash or two, and a value after "=" or in the next word. A switch has only the former.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace ingot::model_compiler {

/// Each method takes a flag's names, with spaces between and without dashes. A later use of a flag overrides an earlier
/// one, unless its setter collects them. Of two flags with one name, the first counts.
class FlagSet {
 public:
  using Setter = std::function<void(const std::string&)>;
  template <typename Enum>
  using Choices = std::vector<std::pair<std::string, Enum>>;

  /// The heading, in the help, of the flags that are added next.
  void startGroup(std::string heading) { group_ = std::move(heading); }

  /// `form` shows the value in the help; a switch has none.
  void add(const std::string& names, std::string form, std::string description, Setter set);
  void addText(const std::string& names, std::string form, std::string description, std::string& field);
  /// Collects the parts between commas.
  void addList(const std::string& names, std::string form, std::string description, std::vector<std::string>& field);
  void addSwitch(const std::string& names, std::string description, bool& field);
  void addNumber(const std::string& name, std::string description, std::function<void(double)> set);

  template <typename Enum>
  void addChoice(const std::string& name, std::string description, Enum& field, const Choices<Enum>& choices) {
    std::vector<std::string> words;
    for (const auto& choice : choices) words.push_back(choice.first);
    addChoice(name, std::move(description), words, [&field, choices](size_t i) { field = choices[i].second; });
  }

  /// Runs the setters in the order of the words.
  void parse(const std::vector<std::string>& words);
  /// The flags of a group that `parse` met.
  std::vector<std::string> givenIn(const std::string& group) const;
  /// Of those groups, or else of all.
  std::string help(const std::vector<std::string>& groups = {}) const;

 private:
  struct Flag {
    std::vector<std::string> names;
    std::string form;
    std::string description;
    std::string group;
    Setter set;
    bool given = false;
  };

  void addChoice(const std::string& name, std::string description, const std::vector<std::string>& words,
                 std::function<void(size_t)> set);
  Flag& find(const std::string& name);

  std::vector<Flag> flags_;
  std::string group_;
};

}  // namespace ingot::model_compiler
