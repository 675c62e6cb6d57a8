// What --json prints: one value, in ASCII. JSON's library is slow to compile, so only json.cpp includes it.
#pragma once

#include <filesystem>
#include <span>

#include "cli/command.h"
#include "ingot/buffer_table.h"
#include "ingot/online_allocator.h"
#include "ingot/outline.h"
#include "ingot/run.h"

namespace ingot::cli {

void addJsonFlag(Command& command, bool& json);

void printJson(const ModelInfo& model);
void printJson(const ModelOutline& model, const Error& refusal);
void printJson(const BundleInfo& bundle, const std::filesystem::path& folder);
/// Each output has its values or, if there are `files`, the one that holds them.
void printJson(const ModelInfo& model, std::span<const Array> outputs, std::span<const std::string> files);
void printJson(const Profile& profile);
void printJson(const Verification& verification);
void printJson(const BufferTable& table, const OffsetPlan& plan);
void printJson(const BufferTable& table, const OnlinePlan& plan);
void printJson(std::span<const TargetInfo> targets);

}  // namespace ingot::cli
