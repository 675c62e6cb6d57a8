// Follows the program of run/driver/ under QEMU, and gives each call of the inference its modelled cycles.
#include <algorithm>
#include <fstream>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "cycles/flash.h"
#include "cycles/pipeline.h"
#include "cycles/qemu.h"

namespace ingot::cycles {
namespace {

/// They run during an inference, and are no part of it.
constexpr std::string_view timerFunctions[] = {"ingot_start_timer", "ingot_stop_timer", "ticks", "onTickWrap"};

class Clock {
 public:
  explicit Clock(const Request& request)
      : request_(request),
        pipeline_(makePipeline(coreModels.at(request.board.core))),
        flash_(request.board.flash, coreModels.at(request.board.core).wordsAhead),
        cycles_(request.calls) {}

  const std::vector<int64_t>& cyclesOfCalls() const { return cycles_; }

  void noteEntry(uint32_t image) {
    image_ = image;
    charged_ = now_;
  }

  void noteEndOfCall(uint32_t imagePlusCall) {
    cycles_.at(imagePlusCall - image_) += now_ - std::exchange(charged_, now_);
  }

  /// Only now is it known what the instruction before did.
  void begin(const Instruction& instruction) {
    if (image_ == 0) return;
    const Instruction* before = current_.instruction;
    const bool jumped = !before || instruction.address != before->address + before->bytes;
    current_.jumped = jumped;
    if (before) now_ += pipeline_->cyclesOf(current_);
    current_ = {.instruction = &instruction, .wasJumpedTo = jumped};
    now_ = flash_.fetch(instruction, jumped, now_);
  }

  void access(uint32_t address, uint32_t bytes) {
    if (image_ == 0) return;
    if (current_.accesses++ == 0) current_.firstAddress = address;
    current_.accessedBytes += static_cast<int>(bytes);
    current_.readFlash = address - image_ - request_.constantsOffset < request_.constantsBytes || address < codeEnd_;
    // The first cycle finds the address, and each access has one after that.
    if (current_.readFlash) now_ = flash_.load(address, bytes, now_ + current_.accesses) - current_.accesses;
  }

  /// The linker script puts literals among the code, and leaves this much between that and the first variable.
  void noteCode(uint32_t address) { codeEnd_ = std::max(codeEnd_, address + (64 << 10)); }

 private:
  Request request_;
  std::unique_ptr<Pipeline> pipeline_;
  Flash flash_;
  std::vector<int64_t> cycles_;
  uint32_t image_ = 0;
  uint32_t codeEnd_ = 0;
  Executed current_;
  int64_t now_ = 0;
  /// The time up to which calls have had their cycles.
  int64_t charged_ = 0;
};

struct Plugin {
  std::string file;
  Clock clock;
  std::unordered_map<uint32_t, Instruction> instructions;
};

/// Never freed, since QEMU calls `answer` while the process exits.
Plugin* plugin = nullptr;

void follow(qemu_plugin_insn* code) {
  const auto onAccess = [&](QemuAccessed callback) {
    qemu_plugin_register_vcpu_mem_cb(code, callback, qemuNoRegisters, qemuLoadsAndStores, nullptr);
  };
  const char* symbol = qemu_plugin_insn_symbol(code);
  const std::string_view function = symbol ? symbol : "";
  if (function == "signalEntry") {
    onAccess([](unsigned, uint32_t, uint64_t address, void*) { plugin->clock.noteEntry(address); });
  } else if (function == "signalCall") {
    onAccess([](unsigned, uint32_t, uint64_t address, void*) { plugin->clock.noteEndOfCall(address); });
  } else if (std::ranges::count(timerFunctions, function) == 0) {
    const auto address = static_cast<uint32_t>(qemu_plugin_insn_vaddr(code));
    Instruction& instruction = plugin->instructions[address];
    instruction = decode(address, static_cast<const uint8_t*>(qemu_plugin_insn_haddr(code)));
    plugin->clock.noteCode(address);
    const QemuExecuting begin = [](unsigned, void* data) { plugin->clock.begin(*static_cast<Instruction*>(data)); };
    qemu_plugin_register_vcpu_insn_exec_cb(code, begin, qemuNoRegisters, &instruction);
    onAccess([](unsigned, uint32_t access, uint64_t at, void*) {
      plugin->clock.access(at, 1U << qemu_plugin_mem_size_shift(access));
    });
  }
}

void followBlock(uint64_t /*plugin*/, qemu_plugin_tb* block) {
  for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); ++i) follow(qemu_plugin_tb_get_insn(block, i));
}

void answer(uint64_t /*plugin*/, void* /*data*/) {
  const std::vector<int64_t>& cycles = plugin->clock.cyclesOfCalls();
  std::ofstream(plugin->file, std::ios::binary)
      .write(reinterpret_cast<const char*>(cycles.data()),
             static_cast<std::streamsize>(cycles.size() * sizeof cycles[0]));
}

bool install(uint64_t id, std::string_view argument) {
  const std::string file(argument.substr(argument.find('=') + 1));
  Request request;
  if (!std::ifstream(file, std::ios::binary).read(reinterpret_cast<char*>(&request), sizeof request)) return false;
  plugin = new Plugin{file, Clock(request)};
  qemu_plugin_register_vcpu_tb_trans_cb(id, followBlock);
  qemu_plugin_register_atexit_cb(id, answer, nullptr);
  return true;
}

}  // namespace
}  // namespace ingot::cycles

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

[[gnu::visibility("default")]] int qemu_plugin_version = qemu_plugin_scoreboard_new ? 2 : 1;

[[gnu::visibility("default")]] int qemu_plugin_install(uint64_t id, const void* /*info*/, int count, char** arguments) {
  return count == 1 && ingot::cycles::install(id, arguments[0]) ? 0 : 1;
}
}
// NOLINTEND(readability-identifier-naming)
