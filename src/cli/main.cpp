// Parses the command line. CLI11 is slow to compile, so no other file includes it.
#include <algorithm>
#include <map>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/help.h"
#include "cli/messages.h"
#include "cli/mistakes.h"
#include "support/error.h"
#include "system/system.h"

namespace ingot::cli {
namespace {

CLI::Option* addOption(CLI::App& parser, const Flag& flag) {
  return flag.kind == Flag::Kind::Switch ? parser.add_flag(flag.names) : parser.add_option(flag.names)->take_all();
}

void parseAndRun(const Command& command, std::span<const Command> commands, const std::vector<std::string>& words) {
  CLI::App parser;
  parser.allow_extras();
  std::map<const CLI::Option*, const Flag*> flags;
  for (const Flag& flag : command.flags) flags[addOption(parser, flag)] = &flag;
  try {
    parser.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    return printCommandHelp(command);
  } catch (const CLI::ParseError& error) {
    const Flag* last = command.find(words.back());
    if (last && !last->form.empty()) usageError("{0} needs a value: {0} {1}", words.back(), last->form);
    usageError("{}; see `ingot {} --help`", error.what(), command.name);
  }

  for (const std::string& word : parser.remaining()) {
    if (word != "--") refuseArgument(word, command, commands);
  }
  std::map<const Flag*, size_t> counts;
  for (const CLI::Option* option : parser.parse_order()) {
    const Flag* flag = flags.at(option);
    const size_t earlier = counts[flag]++;
    if (earlier > 0 && flag->kind != Flag::Kind::Repeatable && flag->kind != Flag::Kind::Switch) {
      usageError("{} is given twice", flag->spellings().back());
    }
    flag->set(option->results()[earlier]);
  }
  for (const Flag& flag : command.flags) {
    if (flag.kind != Flag::Kind::Required || counts.contains(&flag)) continue;
    usageError("{} is missing; see `ingot {} --help`", flag.names, command.name);
  }
  command.run();
}

int runCommandLine(std::vector<std::string> words) {
  const Command commands[] = {compileCommand(), inspectCommand(), runCommand(),    profileCommand(),
                              verifyCommand(),  planCommand(),    targetsCommand()};
  if (words.empty()) {
    printProgramHelp(commands, stderr);
    return usageStatus;
  }
  const std::string first = words.front();
  words.erase(words.begin());
  if (first == "--version") {
    fmt::print("ingot {}\n", INGOT_VERSION);
  } else if (first != "--help" && first != "-h" && first != "help") {
    parseAndRun(commandNamed(first, commands), commands, words);
  } else if (words.empty()) {
    printProgramHelp(commands, stdout);
  } else {
    printCommandHelp(commandNamed(words.front(), commands));
  }
  return 0;
}

}  // namespace
}  // namespace ingot::cli

int main(int argc, char** argv) {
  using namespace ingot::cli;
  ingot::system::handleSignals();
  return runProgram("ingot", [&] { return runCommandLine({argv + std::min(argc, 1), argv + argc}); });
}
