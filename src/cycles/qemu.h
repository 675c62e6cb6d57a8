// The part of QEMU's interface for plugins that Ingot uses. Distributions do not install its header.
#pragma once

#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

struct qemu_plugin_tb;
struct qemu_plugin_insn;

using QemuTranslated = void (*)(uint64_t plugin, qemu_plugin_tb* block);
using QemuExecuting = void (*)(unsigned processor, void* data);
using QemuAccessed = void (*)(unsigned processor, uint32_t access, uint64_t address, void* data);
using QemuExiting = void (*)(uint64_t plugin, void* data);

inline constexpr int qemuNoRegisters = 0;
inline constexpr int qemuLoadsAndStores = 3;

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, QemuTranslated callback);
void qemu_plugin_register_atexit_cb(uint64_t plugin, QemuExiting callback, void* data);
void qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_insn* instruction, QemuExecuting callback, int registers,
                                            void* data);
void qemu_plugin_register_vcpu_mem_cb(qemu_plugin_insn* instruction, QemuAccessed callback, int registers, int kinds,
                                      void* data);

size_t qemu_plugin_tb_n_insns(const qemu_plugin_tb* block);
qemu_plugin_insn* qemu_plugin_tb_get_insn(const qemu_plugin_tb* block, size_t index);
uint64_t qemu_plugin_insn_vaddr(const qemu_plugin_insn* instruction);
void* qemu_plugin_insn_haddr(const qemu_plugin_insn* instruction);
const char* qemu_plugin_insn_symbol(const qemu_plugin_insn* instruction);
unsigned qemu_plugin_mem_size_shift(uint32_t access);

/// It came with version 2 of the interface, in QEMU 9, which refuses plugins for version 1.
[[gnu::weak]] void* qemu_plugin_scoreboard_new(size_t bytes);
}
// NOLINTEND(readability-identifier-naming)
