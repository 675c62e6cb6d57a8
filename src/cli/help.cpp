#include "cli/help.h"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>

#include "cli/terminal.h"

namespace ingot::cli {
namespace {

class HelpPage {
 public:
  explicit HelpPage(std::FILE* stream) : stream_(stream), width_(std::clamp<size_t>(columnsOf(stream), 50, 110)) {}

  void paragraph(const std::string& text) const { fmt::print(stream_, "{}\n", wrapped(text, 0)); }
  void heading(std::string_view text) const { fmt::print(stream_, "\n{}\n", styled(text, Style::Strong, stream_)); }
  void line(std::string_view text) const { fmt::print(stream_, "  {}\n", text); }

  /// The description starts at `column`; on the next line if the term is too long for that.
  void item(const std::string& term, const std::string& description, size_t column) const {
    const size_t end = 2 + term.size();
    const std::string gap = end + 2 <= column ? std::string(column - end, ' ') : "\n" + std::string(column, ' ');
    line(styled(term, Style::Accent, stream_) + gap + wrapped(description, column));
  }

  void examples(const std::vector<std::string>& examples) const {
    if (!examples.empty()) heading("Examples:");
    for (const std::string& example : examples) {
      line(example.starts_with('#') ? styled(example, Style::Good, stream_) : example);
    }
  }

 private:
  std::string wrapped(const std::string& text, size_t indent) const {
    std::string lines;
    size_t column = indent;
    std::istringstream words(text);
    for (std::string word; words >> word; column += word.size() + 1) {
      const bool breaks = !lines.empty() && column + word.size() >= width_;
      if (breaks) column = indent;
      lines += (breaks ? "\n" + std::string(indent, ' ') : lines.empty() ? "" : " ") + word;
    }
    return lines;
  }

  std::FILE* stream_;
  size_t width_;
};

/// Such as "-o, --output DIR".
std::string termOf(const Flag& flag) {
  return fmt::format("{}{}{}{}", fmt::join(flag.spellings(), ", "), flag.form.empty() ? "" : " ", flag.form,
                     flag.kind == Flag::Kind::Repeatable ? " ..." : "");
}

struct HelpSection {
  std::string heading;
  std::vector<const Flag*> flags;
};

std::vector<HelpSection> sectionsOf(const Command& command) {
  std::vector<const Flag*> usual;
  usual.reserve(command.usualFlags.size());
  for (const std::string& name : command.usualFlags) usual.push_back(command.find(name));
  std::vector<HelpSection> sections;
  if (!usual.empty()) sections.push_back({"Most people need only these", usual});
  for (const Flag& flag : command.flags) {
    if (flag.isPositional() || std::ranges::count(usual, &flag) > 0) continue;
    const auto known = std::ranges::find(sections, flag.group, &HelpSection::heading);
    (known != sections.end() ? *known : sections.emplace_back(HelpSection{flag.group})).flags.push_back(&flag);
  }
  return sections;
}

}  // namespace

void printProgramHelp(std::span<const Command> commands, std::FILE* stream) {
  constexpr size_t column = 14;
  const HelpPage page(stream);
  page.paragraph("Ingot compiles an ONNX or TFLite model into an object file, a C header and weights.");
  page.heading("Usage:");
  page.line("ingot COMMAND [ARGUMENTS]");
  page.heading("Commands:");
  for (const Command& command : commands) page.item(command.name, command.summary, column);
  page.heading("Options:");
  page.item("-h, --help", "Show this, or after a command its flags and examples", column);
  page.item("--version", "Show the version", column);
  page.examples({"# See what a model takes and gives", "ingot inspect net.tflite",
                 "# Compile it for a microcontroller, and see where the memory goes",
                 "ingot compile net.tflite -o out --target cortex-m4 --report", "# Try it on this machine",
                 "ingot run net.tflite -i x.npy"});
}

void printCommandHelp(const Command& command) {
  constexpr size_t column = 26;
  const HelpPage page(stdout);
  std::string usage = "ingot " + command.name;
  for (const Flag& flag : command.flags) {
    if (flag.isPositional()) usage += " " + flag.names;
  }

  page.paragraph(command.summary + ".");
  page.heading("Usage:");
  page.line(usage + " [OPTIONS]");
  for (const Flag& flag : command.flags) {
    if (flag.isPositional()) page.item(flag.names, flag.description, column);
  }
  for (const auto& [heading, flags] : sectionsOf(command)) {
    page.heading(heading + ":");
    for (const Flag* flag : flags) page.item(termOf(*flag), flag->description, column);
  }
  page.examples(command.examples);
}

}  // namespace ingot::cli
