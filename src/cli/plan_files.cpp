#include "cli/plan_files.h"

#include <algorithm>
#include <fstream>

#include <fmt/core.h>

#include "ingot/buffer_table.h"
#include "support/error.h"

namespace ingot::cli {
namespace {

/// Quotes and apostrophes aside, since releases differ in where they need them.
bool isSavedPlan(std::string_view contents) {
  const auto bare = [](std::string text) {
    std::erase_if(text, [](char c) { return c == '\'' || c == '"'; });
    return text;
  };
  const BufferTable table = readBufferTable(contents);
  return std::ranges::count(table.columns, "offset") > 0 && bare(table.toCsv()) == bare(std::string(contents));
}

bool isSavedDrawing(std::string_view contents) {
  return contents.starts_with("<svg ") &&
         contents.find("<style>text { pointer-events: none }</style>\n<rect width='100%'") != std::string_view::npos;
}

}  // namespace

void PlanFiles::addTable(const std::filesystem::path& path, std::string_view csv) { add(path, csv, isSavedPlan); }

void PlanFiles::addDrawing(const std::filesystem::path& path, std::string_view svg) { add(path, svg, isSavedDrawing); }

void PlanFiles::commit() {
  for (auto& [folder, files] : folders_) files.commit();
}

void PlanFiles::add(const std::filesystem::path& path, std::string_view text, const Recognizer& isIngots) {
  std::error_code error;
  // It may be a file that the shell has opened.
  if (std::filesystem::equivalent(path, "/dev/stdout", error)) return fmt::print("{}", text);
  if (std::filesystem::is_other(path, error)) {
    if (!(std::ofstream(path) << text << std::flush)) systemError("cannot write {}", path.string());
    return;
  }
  const std::filesystem::path target = std::filesystem::weakly_canonical(path, error);
  if (error) systemError("cannot write {}: {}", path.string(), error.message());
  OutputFiles& files = folders_.try_emplace(target.parent_path(), target.parent_path()).first->second;
  checkReplaceable(target, isIngots);
  files.retire(target.filename().string(), isIngots);
  files.add(target.filename().string(), text);
}

}  // namespace ingot::cli
