// A plugin of QEMU's that counts the instructions of a bundle's layers. Its argument is to=PATH, for the count.
#include <fstream>
#include <string>
#include <string_view>

#include "cycles/qemu.h"

namespace {

uint64_t executed = 0;
std::string path;

void translate(uint64_t /*plugin*/, qemu_plugin_tb* block) {
  for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); ++i) {
    qemu_plugin_insn* instruction = qemu_plugin_tb_get_insn(block, i);
    const char* symbol = qemu_plugin_insn_symbol(instruction);
    if (!symbol || std::string_view(symbol).find("_layer") == std::string_view::npos) continue;
    qemu_plugin_register_vcpu_insn_exec_cb(instruction, [](unsigned, void*) { ++executed; }, qemuNoRegisters, nullptr);
  }
}

}  // namespace

extern "C" {
int qemu_plugin_version = qemu_plugin_scoreboard_new ? 2 : 1;

int qemu_plugin_install(uint64_t plugin, const void* /*info*/, int /*count*/, char** arguments) {
  path = std::string_view(arguments[0]).substr(std::string_view("to=").size());
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, translate);
  qemu_plugin_register_atexit_cb(plugin, [](uint64_t, void*) { std::ofstream(path) << executed; }, nullptr);
  return 0;
}
}
