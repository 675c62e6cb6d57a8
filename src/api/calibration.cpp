#include "api/calibration.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "api/announce.h"
#include "api/array_stream.h"
#include "api/array_tensors.h"
#include "api/true_lengths.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/suggestion.h"

namespace ingot {
namespace {

namespace fs = std::filesystem;

/// Samples of one input, along the first axis.
struct SampleColumn {
  TensorType type;
  std::function<Array(const Shape&)> next;
  std::function<void()> finish = [] {};
  Shape shapeOfEach;
};

SampleColumn columnOf(ByteStream bytes) {
  const auto stream = std::make_shared<NpyStream>(std::move(bytes));
  return {stream->type(), [=](const Shape& shape) { return stream->next(shape); }, [=] { stream->finish(); }};
}

SampleColumn columnOf(const Array& array) {
  return {asTensor(array).type(), [&array, from = array.data.begin()](const Shape& shape) mutable {
            const auto first = std::exchange(from, from + TensorType{knownDtype(array.dtype), shape}.bytes());
            return Array{array.dtype, shape, {first, from}};
          }};
}

/// The shape as one of the input's, whose leading ones it may lack or exceed. Nothing if it is none.
std::optional<Shape> asShapeOf(const TensorInfo& input, std::span<const int64_t> given) {
  Shape shape(given.begin(), given.end());
  while (shape.size() > input.shape.size() && shape[0] == 1) shape.erase(shape.begin());
  if (shape.size() < input.shape.size()) shape.insert(shape.begin(), input.shape.size() - shape.size(), 1);
  return allowsShape(input, shape) ? std::optional(shape) : std::nullopt;
}

/// How many samples an array holds, and the shape of each.
std::pair<int64_t, Shape> samplesIn(const TensorType& type, const TensorInfo& input) {
  if (const std::optional<Shape> ofOne = asShapeOf(input, type.shape)) return {1, *ofOne};
  const std::optional<Shape> ofEach =
      type.rank() > 0 ? asShapeOf(input, std::span(type.shape).subspan(1)) : std::nullopt;
  if (ofEach || (type.rank() > 0 && type.shape[0] == 0)) return {type.shape[0], ofEach.value_or(Shape())};
  const bool isReordered = type.rank() > 0 && type.elements() == type.shape[0] * elementCount(input.shape);
  invalid("the samples of the input '{}' are {}, but must have the shape [N, {}{}", input.name, toString(type),
          shapeText(input).substr(1), isReordered ? "; are the axes in another order?" : "");
}

/// "frame2" comes before "frame10".
std::string naturalKey(const fs::path& path) {
  constexpr size_t width = 20;
  std::string key;
  std::string digits;
  for (const char letter : path.filename().string() + '/') {
    if (std::isdigit(static_cast<unsigned char>(letter))) {
      digits += letter;
    } else {
      key += digits.empty() ? "" : fmt::format("{:0>{}}", std::exchange(digits, ""), width);
      key += letter;
    }
  }
  return key + path.filename().string();
}

std::vector<fs::path> sampleFilesIn(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const fs::path& file = entry.path();
    const bool isHidden = file.filename().string().starts_with('.');
    std::string ending = file.extension().string();
    std::ranges::transform(ending, ending.begin(), [](unsigned char letter) { return std::tolower(letter); });
    if (!isHidden && (ending == ".npy" || ending == ".npz")) files.push_back(file);
  }
  if (error) systemError("{}: cannot read it: {}", folder.string(), error.message());
  if (files.empty()) invalid("{}: there are no samples: the folder has no .npy or .npz file", folder.string());
  std::ranges::sort(files, {}, naturalKey);
  return files;
}

class SampleReader {
 public:
  SampleReader(const std::vector<TensorInfo>& ports, const CompileOptions& listener, quantizer::Samples& samples)
      : ports_(ports), inputs_(withoutLengths(ports)), listener_(listener), samples_(samples) {}

  void addArrays(const SampleArrays& arrays) {
    std::vector<std::string> names;
    for (const auto& named : arrays) names.push_back(named.first);
    add(names, [&](size_t i) { return columnOf(arrays[i].second); });
  }

  void addFile(const fs::path& path) {
    const ByteSource file = ByteSource::ofFile(path);
    std::array<std::byte, 8> start{};
    switch (arrayFormatOf(std::span(start).first(streamOf(file)(start)))) {
      case ArrayFormat::Npy: return add({""}, [&](size_t) { return columnOf(streamOf(file)); });
      case ArrayFormat::Npz: return add(npzNames(file), [&](size_t i) { return columnOf(openNpzMember(file, i)); });
      default: invalid("this is neither an .npy nor an .npz file; save the samples with numpy.savez");
    }
  }

 private:
  /// By the input's name; or else in order, where the arrays have no names or there is just one of each.
  size_t arrayFor(size_t position, const std::vector<std::string>& names) const {
    const TensorInfo& input = inputs_[position];
    for (const std::string& name : {input.name, input.signatureName}) {
      const auto found = std::ranges::find(names, name);
      if (!name.empty() && found != names.end()) return found - names.begin();
    }
    const bool areNameless =
        std::ranges::all_of(names, [](const std::string& name) { return name.empty() || name.starts_with("arr_"); });
    if (names.size() == inputs_.size() && (areNameless || names.size() == 1)) return position;
    if (names.empty()) invalid("there are no samples: it holds no array");
    if (areNameless) {
      invalid("the model has {} inputs, but there {} without names; name each after its input, such as '{}'",
              inputs_.size(), names.size() == 1 ? "is one array" : fmt::format("are {} arrays", names.size()),
              inputs_.back().name);
    }
    constexpr size_t mostListed = 8;
    invalid("there are no samples of the input '{}'{}; the arrays are '{}'{}", input.name,
            suggestion(input.name, names),
            fmt::join(std::span(names).first(std::min(names.size(), mostListed)), "', '"),
            names.size() > mostListed ? ", ..." : "");
  }

  void add(const std::vector<std::string>& names, const std::function<SampleColumn(size_t)>& open) {
    std::vector<SampleColumn> columns;
    int64_t count = 0;
    for (const TensorInfo& input : inputs_) {
      SampleColumn& column = columns.emplace_back(open(arrayFor(columns.size(), names)));
      const auto [own, shape] = samplesIn(column.type, input);
      column.shapeOfEach = shape;
      if (columns.size() > 1 && own != count)
        invalid("the input '{}' has {} samples, but '{}' has {}", inputs_[0].name, count, input.name, own);
      count = own;
    }
    if (count > limits::entries - samples_.count()) overLimit("there are more than {} samples", limits::entries);
    for (int64_t i = 0; i < count; ++i) {
      announce(listener_, fmt::format("reading sample {}", samples_.count() + 1));
      withContext(fmt::format("sample {}", count > 1 ? i : samples_.count()),
                  [&] { addNext(columns, i == 0 && count > 1); });
    }
    for (const SampleColumn& column : columns) column.finish();
  }

  void addNext(const std::vector<SampleColumn>& columns, bool beginsSequence) {
    std::vector<Array> arrays;
    for (const TensorInfo& input : inputs_) {
      const SampleColumn& column = columns[arrays.size()];
      const Array stored = column.next(column.shapeOfEach);
      arrays.push_back(
          withContext(fmt::format("the input '{}'", input.name), [&] { return convert(stored, input.dtype); }));
    }
    samples_.add(withLargestShapes(ports_, asTensors(arrays)), beginsSequence);
  }

  const std::vector<TensorInfo>& ports_;
  /// Those that are no lengths.
  std::vector<TensorInfo> inputs_;
  const CompileOptions& listener_;
  quantizer::Samples& samples_;
};

}  // namespace

std::vector<fs::path> readSamples(const QuantizeOptions& options, const std::vector<TensorInfo>& inputs,
                                  const CompileOptions& listener, quantizer::Samples& samples) {
  SampleReader reader(inputs, listener, samples);
  if (options.samples) {
    options.samples([&](const SampleArrays& arrays) { withContext("calibration", [&] { reader.addArrays(arrays); }); });
    return {};
  }
  std::error_code ignored;
  const fs::path& path = options.calibration;
  std::vector<fs::path> files = fs::is_directory(path, ignored) ? sampleFilesIn(path) : std::vector{path};
  for (const fs::path& file : files) withContext(file.string(), [&] { reader.addFile(file); });
  return files;
}

}  // namespace ingot
