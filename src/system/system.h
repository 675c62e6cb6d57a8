// All that differs between the operating systems that Ingot itself runs on. Each has one file beside this one.
#pragma once

#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>

namespace ingot::system {

/// Of the library that holds this code.
std::filesystem::path libraryFile();
/// The address of a function that this library can call, or null.
void* findFunction(const std::string& name);

bool isTerminal(std::FILE* stream);
std::optional<size_t> terminalColumns(std::FILE* stream);
/// Whether another program has the terminal.
bool runsInBackground();

/// From here on, a signal that ends the command waits for any `InterruptionGuard`.
void handleSignals();

}  // namespace ingot::system
