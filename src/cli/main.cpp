// Parses the command line. CLI11 is slow to compile, so no other file includes it.
#include <cstdio>
#include <map>
#include <new>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/print.h"
#include "cli/signals.h"

namespace ingot::cli {
namespace {

constexpr int failureStatus = 1;
constexpr int usageStatus = 2;

CLI::Option* addOption(CLI::App& parser, const Flag& flag) {
  if (flag.kind == Flag::Kind::Switch) return parser.add_flag(flag.names)->description(flag.description);
  CLI::Option* option = parser.add_option(flag.names)->description(flag.description)->type_name(flag.form);
  if (flag.kind == Flag::Kind::Repeatable) option->take_all();
  return option->required(flag.kind == Flag::Kind::Required);
}

void addCommand(CLI::App& app, const Command& command) {
  CLI::App* parser = app.add_subcommand(command.name, command.summary);
  std::map<const CLI::Option*, const Flag*> flags;
  for (const Flag& flag : command.flags) flags[addOption(*parser, flag)->group(flag.group)] = &flag;
  if (!command.examples.empty()) parser->footer(fmt::format("Examples:\n  {}", fmt::join(command.examples, "\n  ")));
  parser->callback([parser, flags, &command] {
    std::map<const CLI::Option*, size_t> taken;
    for (const CLI::Option* option : parser->parse_order()) flags.at(option)->set(option->results()[taken[option]++]);
    command.run();
  });
}

int report(std::string_view message, int status) {
  std::fflush(stdout);
  std::fputs(fmt::format("ingot: error: {}\n", printable(message, /*keepNewlines=*/true)).c_str(), stderr);
  return status;
}

int runCommandLine(int argc, char** argv) {
  const Command commands[] = {compileCommand(), inspectCommand(), runCommand(),    profileCommand(),
                              verifyCommand(),  planCommand(),    targetsCommand()};
  CLI::App app("Ingot compiles a neural network into an object file, a C header and weights.", "ingot");
  app.set_version_flag("--version", "ingot " INGOT_VERSION);
  app.require_subcommand(0, 1);
  for (const Command& command : commands) addCommand(app, command);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    return report(fmt::format("{} (see --help)", error.what()), usageStatus);
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return usageStatus;
  }
  return std::fflush(stdout) == 0 ? 0 : report("cannot write to standard output", failureStatus);
}

}  // namespace
}  // namespace ingot::cli

int main(int argc, char** argv) {
  using namespace ingot::cli;
  handleSignals();
  try {
    return runCommandLine(argc, argv);
  } catch (const ingot::Error& error) {
    return report(error.what(), error.kind() == ingot::Error::Kind::Usage ? usageStatus : failureStatus);
  } catch (const std::bad_alloc&) {
    return report("out of memory", failureStatus);
  } catch (const std::exception& error) {
    return report(error.what(), failureStatus);
  }
}
