#include "support/command_line.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/StringSaver.h>

#include "support/error.h"

namespace ingot {

std::vector<std::string> splitWords(std::string_view text) {
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(text, saver, words);
  return {words.begin(), words.end()};
}

std::vector<std::string> expandResponseFiles(const std::vector<std::string>& words) {
  llvm::SmallVector<const char*> expanded;
  for (const std::string& word : words) expanded.push_back(word.c_str());
  llvm::BumpPtrAllocator memory;
  // This tokeniser also joins lines that end in a backslash.
  llvm::cl::ExpansionContext context(memory, llvm::cl::tokenizeConfigFile);
  if (llvm::Error error = context.expandResponseFiles(expanded)) usageError("{}", llvm::toString(std::move(error)));
  for (const std::string_view word : expanded) {
    if (word.starts_with('@')) systemError("cannot read {}: there is no such file", word.substr(1));
  }
  return {expanded.begin(), expanded.end()};
}

}  // namespace ingot
