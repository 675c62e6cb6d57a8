#include "run/in_process.h"

#include <algorithm>
#include <chrono>
#include <ctime>

#include "bundle/shipped/ingot_pool.h"
#include "run/driver/job.h"
#include "run/hooks.h"
#include "support/error.h"
#include "system/system.h"

namespace ingot {
namespace {

using Clock = std::chrono::steady_clock;

// The timers get no context, and run on the thread that called the entry.
thread_local Tally* tallies = nullptr;
thread_local Clock::time_point started;
thread_local std::clock_t usedAtStart;

void startTimer(int /*call*/) {
  usedAtStart = std::clock();
  started = Clock::now();
}

/// The processor's clock leaves out what other programs took, but is too coarse and too slow for a short call.
void stopTimer(int call) {
  const int64_t elapsed = std::chrono::nanoseconds(Clock::now() - started).count();
  const int64_t ticks = std::clock() - usedAtStart;
  tallies[call].cost += ticks > 0 ? std::min(elapsed, (ticks + 1) * (std::nano::den / CLOCKS_PER_SEC)) : elapsed;
  ++tallies[call].runs;
}

/// Calls a function that takes these pointers, and then `rest`.
template <typename... Pointers>
int callWith(void* function, std::span<void* const> rest, Pointers... pointers) {
  if (rest.empty()) return reinterpret_cast<int (*)(Pointers...)>(function)(pointers...);
  if constexpr (sizeof...(Pointers) < MostRegions + 2)
    return callWith(function, rest.subspan(1), pointers..., rest.front());
  internalError("an entry has too many parameters");
}

class Pool {
 public:
  explicit Pool(int threads) { ingot_pool_start(&pool_, threads); }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { ingot_pool_stop(&pool_); }

  ingot_pool* get() { return &pool_; }

 private:
  ingot_pool pool_{};
};

class InProcessRunner final : public Runner {
 public:
  InProcessRunner(ObjectCode object, const EntryPoint& entry, const Target& target, const RunOptions& options)
      : Runner(std::move(object), entry.program, target, options, /*headerBytes=*/0),
        object_(linkIntoProcess(code(), {{startTimerSymbol, reinterpret_cast<void*>(startTimer)},
                                         {stopTimerSymbol, reinterpret_cast<void*>(stopTimer)}})),
        pool_(entry.program.threads) {
    // A parallel inference takes the place of the plain one.
    for (const Export& exported : exportsOf(entry)) {
      Function& function = exported.job == Export::Job::Reset ? reset_ : inference_;
      function = {object_.addressOf(exported.symbol)};
      for (const Parameter& parameter : exported.signature()) {
        function.arguments.push_back(argumentFor(parameter, function.arguments.size()));
      }
    }
  }

 private:
  struct Function {
    void* address = nullptr;
    std::vector<void*> arguments;
  };

  void* argumentFor(const Parameter& parameter, size_t position) {
    if (parameter.kind == Parameter::Kind::Region) return memory().regions()[position].data();
    return parameter.kind == Parameter::Kind::Pool ? pool_.get() : reinterpret_cast<void*>(ingot_pool_run);
  }

  int invoke(bool resetFirst, Measurements& measurements) override {
    tallies = measurements.calls.data();
    useInProcess(rowPorts());
    if (const int status = resetFirst ? callWith(reset_.address, reset_.arguments) : 0) return status;
    return callWith(inference_.address, inference_.arguments);
  }

  LoadedObject object_;
  Pool pool_;
  Function inference_;
  Function reset_;
};

}  // namespace

std::unique_ptr<Runner> makeInProcessRunner(ObjectCode code, const EntryPoint& entry, const Target& target,
                                            const RunOptions& options) {
  return std::make_unique<InProcessRunner>(std::move(code), entry, target, options);
}

LoadedObject linkIntoProcess(const ObjectCode& code, std::map<std::string, void*> imports) {
  // LLVM looks only in the global scope. Inside a plug-in or a Python module, this library's own libgcc is not there.
  for (const auto* names : {&code.helpers, &code.libmFunctions, &code.bitcodeImports}) {
    for (const std::string& name : *names) {
      if (void* address = system::findFunction(name)) imports[name] = address;
    }
  }
  for (const std::string& name : code.hooks) imports[name] = hookInProcess(name);
  return LoadedObject(code, imports);
}

}  // namespace ingot
