#include "cli/input_sources.h"

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "cli/messages.h"
#include "cli/print.h"
#include "support/error.h"
#include "support/mapped_file.h"
#include "support/suggestion.h"

namespace ingot::cli {
namespace {

using Names = std::vector<std::string>;

InputSource openSource(const std::string& path) {
  InputSource source{path, mapFile(path)};
  if (arrayFormatOf(source.file.span()) != ArrayFormat::Npz) return source;
  withContext(path, [&] {
    source.archive = std::make_shared<NpzArchive>(source.file.span());
    if (source.archive->names().empty()) invalid("the .npz archive is empty");
  });
  return source;
}

InputSource memberOf(InputSource source, size_t member) {
  source.label += fmt::format(", member '{}'", source.archive->names()[member]);
  source.member = member;
  return source;
}

std::optional<size_t> positionOf(const Names& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional<size_t>(found - names.begin());
}

/// As `numpy.savez` names the arrays that it is given without a name.
bool isNameless(const std::string& member) { return member.starts_with("arr_"); }

std::string describeMembers(const InputSource& source, const std::string& wanted) {
  constexpr size_t mostListed = 8;
  const std::span<const std::string> members = source.archive->names();
  return fmt::format("{} has no member '{}'{}; it has '{}'{}", source.label, wanted, suggestion(wanted, members),
                     fmt::join(members.first(std::min(members.size(), mostListed)), "', '"),
                     members.size() > mostListed ? ", ..." : "");
}

class InputMatcher {
 public:
  explicit InputMatcher(const ModelInfo& model) : model_(model), sources_(model.inputs.size()) {
    for (const TensorInfo& input : model.inputs) names_.push_back(input.name);
    for (const TensorInfo& input : model.inputs) {
      const bool isFree = !input.signatureName.empty() && !positionOf(names_, input.signatureName);
      names_.push_back(isFree ? input.signatureName : input.name);
    }
  }

  /// Takes the argument if it has the form NAME=FILE. Both may hold an equals sign of their own.
  bool takeNamed(const std::string& argument) {
    std::optional<size_t> input;
    for (size_t i = 0; i < names_.size(); ++i) {
      if (argument.starts_with(names_[i] + "=") && (!input || names_[i].size() > names_[*input].size())) input = i;
    }
    if (input) {
      if (sourceNamed(*input)) usageError("the input '{}' is given twice", names_[*input]);
      sourceNamed(*input) = sourceFor(names_[*input], openSource(argument.substr(names_[*input].size() + 1)));
    } else if (std::error_code ignored; argument.find('=') != std::string::npos && !exists(Path(argument), ignored)) {
      const std::string given = argument.substr(0, argument.find('='));
      usageError("the model has no input '{}'{}", given, suggestion(given, names_));
    }
    return input.has_value();
  }

  void takeMembersByName(const InputSource& source) {
    for (size_t i = 0; source.archive && i < names_.size(); ++i) {
      const std::optional<size_t> member = positionOf(source.archive->names(), names_[i]);
      if (member && !sourceNamed(i)) sourceNamed(i) = memberOf(source, *member);
    }
  }

  /// An archive with a member named after an input is taken to name all that it means, but for nameless members.
  void takeInOrder(const InputSource& source) {
    if (!source.archive) return takeNext(source);
    const Names& members = source.archive->names();
    const bool byName = std::ranges::find_first_of(members, names_) != members.end();
    for (size_t i = 0; i < members.size(); ++i) {
      if (isNameless(members[i]) && !positionOf(names_, members[i])) {
        takeNext(memberOf(source, i));
      } else if (!byName && (i == 0 || nextOpen())) {
        const std::optional<size_t> input = nextOpen();
        takeNext(memberOf(source, i));
        printNote(fmt::format("{} is taken as the input '{}'", sources_[*input]->label, names_[*input]));
      }
    }
    lastArchive_ = source;
  }

  std::vector<InputSource> finish() const {
    if (const std::optional<size_t> open = nextOpen()) {
      const TensorInfo& input = model_.inputs[*open];
      usageError("the input '{}', {}, needs an --input FILE{}", input.name, typeText(input.dtype, input.shape),
                 lastArchive_ ? ": " + describeMembers(*lastArchive_, input.name) : "");
    }
    std::vector<InputSource> sources;
    for (const std::optional<InputSource>& source : sources_) sources.push_back(*source);
    return sources;
  }

 private:
  using Path = std::filesystem::path;

  static InputSource sourceFor(const std::string& name, const InputSource& source) {
    if (!source.archive) return source;
    const std::optional<size_t> member = positionOf(source.archive->names(), name);
    if (!member && source.archive->names().size() > 1) invalid("{}", describeMembers(source, name));
    return memberOf(source, member.value_or(0));
  }

  std::optional<InputSource>& sourceNamed(size_t name) { return sources_[name % sources_.size()]; }

  std::optional<size_t> nextOpen() const {
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (!sources_[i]) return i;
    }
    return std::nullopt;
  }

  void takeNext(const InputSource& source) {
    const std::optional<size_t> input = nextOpen();
    if (!input) usageError("the model has no input left for {}", source.label);
    sources_[*input] = source;
  }

  const ModelInfo& model_;
  Names names_;  ///< The inputs' own, and then those that a signature gives them.
  std::vector<std::optional<InputSource>> sources_;
  std::optional<InputSource> lastArchive_;
};

}  // namespace

std::vector<InputSource> findInputSources(const ModelInfo& model, const Names& arguments) {
  InputMatcher matcher(model);
  Names paths;
  for (const std::string& argument : arguments) {
    if (!matcher.takeNamed(argument)) paths.push_back(argument);
  }
  if (paths.size() > model.inputs.size()) usageError("the model has no input left for {}", paths[model.inputs.size()]);
  std::vector<InputSource> unnamed;
  for (const std::string& path : paths) matcher.takeMembersByName(unnamed.emplace_back(openSource(path)));
  for (const InputSource& source : unnamed) matcher.takeInOrder(source);
  return matcher.finish();
}

}  // namespace ingot::cli
