// A file in cases/ starts with `passes: NAME...`. Each case is
//
//   === what it shows
//   GRAPH
//   ---
//   THE GRAPH AFTERWARDS
//
// and without its second half says that the graph stays as it is. The order of nodes does not count. Neither do the
// contents of large constants, but both graphs must give the same results.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ingot {

struct RewriteCase {
  std::vector<std::string> passes;
  std::string title;
  std::string before;
  std::string after;
};

std::vector<RewriteCase> readRewriteCases(const std::filesystem::path& file);

struct RewriteOutcome {
  std::string actual;
  std::string expected;
  /// Between the results before and after.
  std::string difference;
};

RewriteOutcome runRewriteCase(const RewriteCase& rewriteCase);

}  // namespace ingot
