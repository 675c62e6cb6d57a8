// One function a command. main.cpp fills in the arguments; an `Error` becomes the message and the exit status.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ingot/compile.h"

namespace ingot::cli {

struct ModelArguments {
  std::string path;
  CompileOptions options;
};

struct CompileArguments {
  ModelArguments model;
  std::string folder;
  std::string name;
  std::optional<Stage> dump;
};

struct RunArguments {
  ModelArguments model;
  /// Each is FILE or NAME=FILE.
  std::vector<std::string> inputs;
  /// If given, inputs may have, and outputs get, a leading axis of this extent.
  std::optional<int64_t> steps;
  std::string folder;
};

struct ProfileArguments {
  ModelArguments model;
  std::vector<std::string> inputs;
};

struct VerifyArguments {
  ModelArguments model;
  std::vector<std::string> inputs;
  std::optional<int64_t> steps;
  uint64_t seed = 0;
  double tolerance = 1e-4;
};

struct PlanArguments {
  std::string path;
  std::string output;
  std::string svg;
  std::optional<int64_t> capacity;
  int64_t steps = 1'000'000'000;
  bool online = false;
};

void compileCommand(const CompileArguments& arguments);
void inspectCommand(const ModelArguments& arguments);
void planCommand(const PlanArguments& arguments);
void runCommand(const RunArguments& arguments);
void profileCommand(const ProfileArguments& arguments);
void verifyCommand(const VerifyArguments& arguments);
void targetsCommand();

}  // namespace ingot::cli
