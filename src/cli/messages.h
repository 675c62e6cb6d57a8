// What a program says on standard error, and its exit status.
#pragma once

#include <functional>
#include <string_view>

namespace ingot::cli {

inline constexpr int failureStatus = 1;
inline constexpr int usageStatus = 2;

/// A program's whole work, which gives the exit status. What it throws becomes "PROGRAM: error: ..." and a status.
int runProgram(std::string_view program, const std::function<int()>& work);

void printNote(std::string_view note, std::string_view program = "ingot");

}  // namespace ingot::cli
