#include "run/in_process.h"

#include <chrono>

#include <dlfcn.h>

#include "bundle/shipped/ingot_pool.h"

namespace ingot {
namespace {

using Clock = std::chrono::steady_clock;

// The hooks get no context, and run on the thread that called the entry.
thread_local int64_t* layerCosts = nullptr;
thread_local Clock::time_point layerStart;

void beforeLayer(int /*layer*/) { layerStart = Clock::now(); }
void afterLayer(int layer) { layerCosts[layer] += std::chrono::nanoseconds(Clock::now() - layerStart).count(); }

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
  InProcessRunner(const Program& program, const Target& target, const RunOptions& options)
      : Runner(program, target, options, /*headerBytes=*/0),
        object_(linkIntoProcess(code(), {{beforeLayerSymbol, reinterpret_cast<void*>(beforeLayer)},
                                         {afterLayerSymbol, reinterpret_cast<void*>(afterLayer)}})),
        pool_(program.threads) {
    findEntries(program, CodegenOptions().name);
  }

  explicit InProcessRunner(const FinishedBundle& bundle)
      : Runner(bundle.code, bundle.program, bundle.target, {.checked = false}, /*headerBytes=*/0),
        object_(linkIntoProcess(code())),
        pool_(bundle.program.threads) {
    findEntries(bundle.program, bundle.entry);
  }

 private:
  using Entry = int (*)(const std::byte*, std::byte*, std::byte*);
  using ParallelEntry = int (*)(const std::byte*, std::byte*, std::byte*, decltype(&ingot_pool_run), void*);

  void findEntries(const Program& program, const std::string& name) {
    inference_ = reinterpret_cast<Entry>(object_.addressOf(name));
    if (program.threads > 0) parallel_ = reinterpret_cast<ParallelEntry>(object_.addressOf(parallelSymbol(name)));
    if (!program.states.empty()) reset_ = reinterpret_cast<Entry>(object_.addressOf(resetSymbol(name)));
  }

  int invoke(MemoryImage& memory, bool resetFirst, Measurements& measurements) override {
    const auto call = [&](auto entry, auto... more) {
      return entry(memory.region(Region::Constants).data(), memory.region(Region::Mutable).data(),
                   memory.region(Region::Activations).data(), more...);
    };
    layerCosts = measurements.layerCosts.data();
    if (const int status = resetFirst ? call(reset_) : 0) return status;
    return parallel_ ? call(parallel_, ingot_pool_run, pool_.get()) : call(inference_);
  }

  LoadedObject object_;
  Pool pool_;
  Entry inference_ = nullptr;
  ParallelEntry parallel_ = nullptr;
  Entry reset_ = nullptr;
};

}  // namespace

std::unique_ptr<Runner> makeInProcessRunner(const Program& program, const Target& target, const RunOptions& options) {
  return std::make_unique<InProcessRunner>(program, target, options);
}

std::unique_ptr<Runner> makeBundleRunner(const FinishedBundle& bundle) {
  return std::make_unique<InProcessRunner>(bundle);
}

LoadedObject linkIntoProcess(const ObjectCode& code, std::map<std::string, void*> imports) {
  // LLVM looks only in the global scope. Inside a plug-in or a Python module, this library's own libgcc is not there.
  for (const auto* names : {&code.helpers, &code.libmFunctions, &code.bitcodeImports}) {
    for (const std::string& name : *names) {
      if (void* address = dlsym(RTLD_DEFAULT, name.c_str())) imports[name] = address;
    }
  }
  return LoadedObject(code, imports);
}

}  // namespace ingot
