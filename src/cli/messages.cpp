#include "cli/messages.h"

#include <cstdio>
#include <new>

#include <fmt/core.h>

#include "cli/terminal.h"
#include "support/error.h"

namespace ingot::cli {
namespace {

void printMessage(std::string_view program, std::string_view label, Style style, const std::string& text) {
  std::fflush(stdout);
  std::fputs(fmt::format("{}: {} {}\n", program, styled(label, style, stderr), text).c_str(), stderr);
}

}  // namespace

int runProgram(std::string_view program, const std::function<int()>& work) {
  const auto fail = [&](std::string_view message, int status) {
    printMessage(program, "error:", Style::Bad, printable(message, /*keepNewlines=*/true));
    return status;
  };
  try {
    const int status = work();
    if (std::fflush(stdout) != 0 || std::ferror(stdout)) systemError("cannot write to standard output");
    return status;
  } catch (const Error& error) {
    return fail(error.what(), error.kind() == Error::Kind::Usage ? usageStatus : failureStatus);
  } catch (const std::bad_alloc&) {
    return fail("out of memory", failureStatus);
  } catch (const std::exception& error) {
    return fail(error.what(), failureStatus);
  }
}

void printNote(std::string_view note, std::string_view program) {
  printMessage(program, "note:", Style::Accent, printable(note));
}

}  // namespace ingot::cli
