#include "model_compiler/datasets.h"

#include <algorithm>

#include <fmt/format.h>

#include "model_compiler/words.h"
#include "support/error.h"
#include "support/mapped_file.h"

namespace ingot::model_compiler {
namespace {

namespace fs = std::filesystem;

/// Those that are not empty, after any byte order mark.
std::vector<std::string_view> fieldsOf(std::string_view text, std::string_view separators) {
  if (constexpr std::string_view mark = "\xef\xbb\xbf"; text.starts_with(mark)) text.remove_prefix(mark.size());
  if (text.find('\0') != text.npos) invalid("this is not text in UTF-8");
  std::vector<std::string_view> fields;
  for (size_t start = 0; (start = text.find_first_not_of(separators, start)) != text.npos;
       start += fields.back().size())
    fields.push_back(text.substr(start, text.find_first_of(separators, start) - start));
  return fields;
}

std::vector<fs::path> filesInFolder(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    std::error_code ignored;
    if (!entry.is_directory(ignored) && !entry.path().filename().string().starts_with('.'))
      files.push_back(entry.path());
  }
  if (error) systemError("{}: cannot read it: {}", folder.string(), error.message());
  std::ranges::sort(files);
  return files;
}

/// What follows a path on its line, such as a label, is of no account.
std::vector<fs::path> filesInList(const fs::path& list, const fs::path& prefix) {
  const SharedBytes contents = mapFile(list);
  std::vector<fs::path> files;
  for (const std::string_view line : withContext(list.string(), [&] { return fieldsOf(contents.text(), "\r\n"); })) {
    const std::vector<std::string_view> fields = fieldsOf(line, ", \t");
    if (!fields.empty())
      files.push_back(prefix.empty() ? fs::path(fields[0]) : prefix / fs::path(fields[0]).relative_path());
  }
  return files;
}

Array arrayOfText(std::string_view text, const TensorInfo& tensor) {
  std::vector<double> numbers;
  for (const std::string_view field : fieldsOf(text, ", \t\r\n")) {
    const std::optional<double> number = parseReal(field);
    if (!number)
      invalid("'{}' is not a finite number; rawtxt has only numbers, with commas between", field.substr(0, 40));
    numbers.push_back(*number);
  }
  int64_t wanted = 1;
  for (const int64_t extent : tensor.shape) wanted *= extent;
  if (std::ssize(numbers) != wanted)
    invalid("it has {} numbers, but the input is [{}], which takes {}", numbers.size(), fmt::join(tensor.shape, ", "),
            wanted);
  const auto bytes = std::as_bytes(std::span(numbers));
  return convert({"float64", tensor.shape, {bytes.begin(), bytes.end()}}, tensor.dtype);
}

Array arrayOfBytes(std::span<const std::byte> bytes, const TensorInfo& tensor) {
  if (std::ssize(bytes) != tensor.bytes) {
    invalid("it has {} bytes, but the input is {}[{}], which takes {}", bytes.size(), tensor.dtype,
            fmt::join(tensor.shape, ", "), tensor.bytes);
  }
  return {tensor.dtype, tensor.shape, {bytes.begin(), bytes.end()}};
}

}  // namespace

Dataset Dataset::parse(const std::string& flag) {
  const std::vector<std::string> parts = splitAtCommas(flag);
  const bool isList = (parts.size() == 4 || parts.size() == 5) && parts[2] == "file";
  if (!isList && (parts.size() != 4 || parts[2] != "dir"))
    usageError("-input-dataset={} is neither NAME,FORMAT,dir,FOLDER nor NAME,FORMAT,file,LIST[,PREFIX]", flag);
  if (parts[1] != "rawbin" && parts[1] != "rawtxt")
    usageError("-input-dataset takes the format rawbin or rawtxt, not '{}'", parts[1]);
  Dataset dataset{parts[0], parts[1] == "rawtxt",
                  isList ? filesInList(parts[3], parts.size() == 5 ? parts[4] : "") : filesInFolder(parts[3])};
  if (dataset.files.empty()) invalid("{}: there are no samples in it", parts[3]);
  return dataset;
}

Array Dataset::read(size_t sample, const TensorInfo& tensor) const {
  const SharedBytes contents = mapFile(files[sample]);
  return withContext(files[sample].string(), [&] {
    return isText ? arrayOfText(contents.text(), tensor) : arrayOfBytes(contents.span(), tensor);
  });
}

}  // namespace ingot::model_compiler
