#include <csignal>
#include <string_view>
#include <tuple>

#include <dlfcn.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "support/error.h"
#include "support/interruption.h"
#include "system/system.h"

namespace ingot::system {
namespace {

void onEndingSignal(int number, siginfo_t* info, void*) {
  if (number == SIGBUS && info->si_code == BUS_ADRERR) {
    constexpr std::string_view message = "ingot: error: a file was cut short while it was being read\n";
    std::ignore = write(STDERR_FILENO, message.data(), message.size());
    _exit(1);
  }
  if (number != SIGBUS && InterruptionGuard::postpone(number)) return;
  // The parent should see the signal, and no other handler may run before it arrives.
  std::signal(number, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(number);
}

}  // namespace

std::filesystem::path libraryFile() {
  static const char anchor = 0;
  Dl_info library{};
  ensure(dladdr(&anchor, &library) != 0, "the library knows its own file");
  return std::filesystem::absolute(library.dli_fname);
}

void* findFunction(const std::string& name) { return dlsym(RTLD_DEFAULT, name.c_str()); }

bool isTerminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

std::optional<size_t> terminalColumns(std::FILE* stream) {
  winsize size{};
  return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? std::optional<size_t>(size.ws_col)
                                                                          : std::nullopt;
}

bool runsInBackground() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

void handleSignals() {
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGXCPU, SIGBUS}) {
    struct sigaction action{};
    // One that is ignored, as under nohup, stays so.
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) continue;
    action.sa_sigaction = onEndingSignal;
    action.sa_flags = SA_SIGINFO;
    sigfillset(&action.sa_mask);
    sigaction(number, &action, nullptr);
  }
  // The write fails instead, and is reported like one to a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace ingot::system
