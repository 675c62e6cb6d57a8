#include <csignal>

#include <io.h>
#include <windows.h>

#include "support/error.h"
#include "support/interruption.h"
#include "system/system.h"

namespace ingot::system {
namespace {

HANDLE handleOf(std::FILE* stream) { return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream))); }

/// Windows has already put back the default.
void onEndingSignal(int number) {
  if (!InterruptionGuard::postpone(number)) std::raise(number);
}

}  // namespace

std::filesystem::path libraryFile() {
  static const wchar_t anchor = 0;
  HMODULE library = nullptr;
  constexpr DWORD flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
  ensure(GetModuleHandleExW(flags, &anchor, &library) != 0, "the library knows its own file");
  std::wstring name(UNICODE_STRING_MAX_CHARS, 0);
  name.resize(GetModuleFileNameW(library, name.data(), static_cast<DWORD>(name.size())));
  return name;
}

/// LLVM itself searches every module of the process.
void* findFunction(const std::string&) { return nullptr; }

bool isTerminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handleOf(stream), &mode) != 0 &&
         SetConsoleMode(handleOf(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

std::optional<size_t> terminalColumns(std::FILE* stream) {
  CONSOLE_SCREEN_BUFFER_INFO console;
  if (GetConsoleScreenBufferInfo(handleOf(stream), &console) == 0) return std::nullopt;
  return console.srWindow.Right - console.srWindow.Left + 1;
}

bool runsInBackground() { return false; }

void handleSignals() {
  for (const int number : {SIGINT, SIGBREAK, SIGTERM}) std::signal(number, onEndingSignal);
}

}  // namespace ingot::system
