#include "cli/signals.h"

#include <csignal>
#include <string_view>
#include <tuple>

#include <unistd.h>

#include "support/interruption.h"

namespace ingot::cli {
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

}  // namespace ingot::cli
