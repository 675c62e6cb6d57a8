#include "kernels/conv/tiled.h"

#include <algorithm>

#include <fmt/core.h>

#include "kernels/conv/band.h"
#include "kernels/conv/compressed_weights.h"
#include "kernels/estimate.h"
#include "kernels/tiles/tile.h"
#include "support/arithmetic.h"
#include "support/bisection.h"

namespace ingot {
namespace {

constexpr int64_t uncachedBandBytes = 1 << 10;
constexpr int64_t mostChunkRows = 1 << 16;

LayoutNeed imageNeed(const ProductProblem& problem) {
  const bool runsCrossPixels = problem.patch().length > problem.channels;
  return runsCrossPixels && !problem.isPadded() ? LayoutNeed::DenseLastTwoAxes : LayoutNeed::DenseLastAxis;
}

/// for each image, chunk of rows, group, tile of pixels and block of channels: sum, finish, store
///
/// The stream holds, for each group and block, the bias, the weights unless they are compressed, and the
/// epilogue's constants. Scratch holds the expanded weights, the band, and what the tile prepares.
class TiledKernel : public ProductKernel {
 public:
  TiledKernel(const Node& node, const ProductProblem& original, const KernelOptions& options)
      : ProductKernel(node, original, imageNeed(original), options),
        filter_(node.operands[1]),
        tile_(chooseTile(problem(), options)) {
    const TileInput& input = tile_->input();
    if (problem().isPadded() || input.dtype != problem().input || input.offset != 0 ||
        problem().patch().length % input.granule != 0) {
      band_.emplace(problem(), input.dtype, input.offset);
    }
    ownFacts().multipliesWordPairs = tile_->multipliesWordPairs();
    if (band_) bandCyclesPerByte_ = cyclesToMove({DType::U8, {1024}}, options.target) / 1024;
  }

  void addConstants(const KernelOptions& options) override {
    if (CompressedWeights::suit(problem(), options.target)) compressed_.emplace(problem(), *tile_, *this, options);
    streamInput_ = addInput(packStream(options.target));
    if (!problem().weights) filterInput_ = addInput(filter_, isConv() ? LayoutNeed::Dense : LayoutNeed::DenseLastAxis);
  }

  std::string description() const override {
    return fmt::format("{}, {}", isConv() ? problem().describe("conv") : "matmul", tile_->name());
  }

  double cycles(int64_t rowCount) const override {
    const int64_t rows = chunkRows(rowCount);
    const auto cyclesOfChunk = [&](int64_t count) {
      const double staging = band_ && count > 0 ? bandCyclesPerByte_ * band_->bytes(count) : 0;
      return staging + problem().groups * tile_->cyclesOfPixels(count * problem().outputWidth, core());
    };
    const double waits = core().caches ? cyclesToFetch(problem().groups * problem().groupWeightBytes(), core()) : 0;
    return cyclesOfRows(
        rowCount, static_cast<double>(rowCount / rows) * cyclesOfChunk(rows) + cyclesOfChunk(rowCount % rows) + waits);
  }

  int64_t scratchBytes(int64_t rowCount) const override {
    return slabBytes() + bandBytes(rowCount) + tile_->scratchBytes();
  }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const Val stream = arguments.inputs[streamInput_].base;
    if (!compressed_) return emitChannels(arguments, {indexConstant(code, 0), problem().groupOutputChannels(), stream});
    compressed_->forEachSlab(arguments, arguments.scratch, [&](Val firstBlock, int64_t channels) {
      emitChannels(arguments, {firstBlock * blockChannels(), channels, stream + firstBlock * blockBytes_});
    });
  }

 private:
  /// Some of each group's channels, and their place in the first group's stream.
  struct Channels {
    Val first;
    int64_t count = 0;
    Val stream;
  };

  /// A few output rows of one image.
  struct Chunk {
    const KernelArguments& arguments;
    Channels channels;
    std::vector<Operand> images;
    UnpackedFilter filter;
    Val tileScratch;
    Val firstRow;
    int64_t rows = 0;
    /// For each output pixel, counted from the chunk's first, the start of its patch.
    Operand origins;
    Patches patches;
  };

  /// Whether the input rows of one call can lie on both sides of a ring's end.
  bool mayWrap(const Operand& image, int64_t rowCount) const {
    const std::optional<Ring>& ring = image.layout.ring;
    return ring && (problem().window[0] != WindowAxis{} || ring->rows % rowCount != 0);
  }

  bool isConv() const { return facts().kind == KernelKind::Conv; }
  int blockChannels() const { return tile_->shape().channels; }
  int64_t paddedChannels(int64_t count) const { return roundUp(count, tile_->shape().lanes); }

  int64_t slabBytes() const { return compressed_ ? compressed_->scratchBytes() : 0; }

  Tensor packStream(const Target& target) {
    std::vector<int64_t> correction;
    if (problem().foldsInputZero()) {
      correction = problem().zeroPointTerms(problem().inputZero + tile_->input().offset, 0, problem().patch().depth());
    }
    const Tensor bias = epilogue().bias(correction);
    const Tensor weights = problem().weights ? tile_->storedWeights() : Tensor();
    StreamWriter stream(target);
    for (int64_t group = 0, first = 0; group < problem().groups; ++group) {
      for (const int64_t end = first + problem().groupOutputChannels(); first < end;) {
        const int count = static_cast<int>(std::min<int64_t>(blockChannels(), end - first));
        stream.append(bias, first, count, paddedChannels(count));
        stream.endSection();
        if (problem().weights && !compressed_) tile_->pack(stream, weights, first, count);
        stream.endSection();
        epilogue().pack(stream, first, count);
        if (first == 0) blockBytes_ = stream.size();
        first += count;
      }
    }
    groupBytes_ = stream.size() / problem().groups;
    return std::move(stream).finish();
  }

  /// What a cache holds with room to spare.
  static int64_t roomIn(int64_t cacheBytes) { return cacheBytes / 4 * 3; }

  /// Otherwise a block's weights serve all of a chunk's pixels before the next block's are fetched.
  bool visitsAllChannelsPerTile() const {
    return !core().caches || tile_->scratchBytes() > 0 ||
           problem().groupWeightBytes() <= roomIn(core().caches->secondLevelBytes) / 2;
  }

  int64_t bandBudget(const Band& band) const {
    const std::optional<DataCaches>& caches = core().caches;
    if (!caches) return goal() == Goal::Ram ? 0 : std::max(uncachedBandBytes, band.bytes(problem().outputHeight) / 8);
    const int64_t cached = visitsAllChannelsPerTile()
                               ? roomIn(caches->firstLevelBytes)
                               : std::max(roomIn(caches->secondLevelBytes), problem().groupWeightBytes() / 8);
    return std::max(cached, 2 * band.bytes(1));
  }

  int64_t chunkRows(int64_t rowCount) const {
    if (!band_ && visitsAllChannelsPerTile()) return rowCount;
    const Band band = band_.value_or(Band(problem(), problem().input, 0));
    const int64_t budget = bandBudget(band);
    const int64_t fewest = std::min(ceilDiv(tile_->shape().pixels, problem().outputWidth), rowCount);
    const int64_t most =
        lastWhere(fewest, std::min(rowCount, mostChunkRows), [&](int64_t rows) { return band.bytes(rows) <= budget; });
    // A last chunk of another size would be another copy of the code.
    for (int64_t rows = most; 2 * rows >= most; --rows) {
      const int64_t pixels = rows * problem().outputWidth;
      const bool fillsTiles = pixels % tile_->shape().pixels == 0 || pixels >= 4 * tile_->shape().pixels;
      if (rowCount % rows == 0 && (fillsTiles || rows == most)) return rows;
    }
    return most;
  }

  int64_t bandBytes(int64_t rowCount) const {
    if (!band_) return 0;
    const TileInput& input = tile_->input();
    const int64_t overread = (input.granule - 1) * sizeOf(input.dtype);
    // Even the band of an image without channels needs an address.
    return roundUp(std::max<int64_t>(band_->bytes(chunkRows(rowCount)) + overread, 1), 16);
  }

  void emitChannels(const KernelArguments& arguments, const Channels& channels) const {
    CodeBuilder& code = *channels.first.builder;
    problem().forEachImage(code, [&](const Vals& outer) {
      const Operand image = problem().image(arguments.inputs[imageInput], outer);
      Chunk chunk{arguments, channels, epilogue().images(problem(), arguments, outer)};
      if (!problem().weights) chunk.filter = unpackedFilter(arguments.inputs[filterInput_], outer);
      if (tile_->scratchBytes() > 0)
        chunk.tileScratch = arguments.scratch + (slabBytes() + bandBytes(arguments.rowCount));

      const bool readsRing = !band_ && mayWrap(image, arguments.rowCount);
      forEachBlock(code, arguments.rowCount, readsRing ? 1 : chunkRows(arguments.rowCount),
                   [&](Val first, int64_t rows) {
                     chunk.firstRow = arguments.firstRow + first;
                     chunk.rows = rows;
                     findPatches(chunk, image);
                     repeat(code, problem().groups, [&](Val group) { emitGroup(chunk, group); });
                   });
    });
  }

  UnpackedFilter unpackedFilter(const Operand& filter, const Vals& outer) const {
    if (isConv()) return {filter.base, problem().outputChannels};
    return {filter.at(outer), filter.layout.strides[filter.layout.type.rank() - 2]};
  }

  void findPatches(Chunk& chunk, const Operand& image) const {
    const WindowAxis vertical = problem().window[0];
    const WindowAxis horizontal = problem().window[1];
    const Operand source =
        band_ ? band_->stage(image, chunk.firstRow, chunk.rows, chunk.arguments.scratch + slabBytes(), goal()) : image;
    const Val top = chunk.firstRow * (band_ ? 0 : vertical.stride);
    const Dims& strides = source.layout.strides;
    const TensorType type{source.layout.type.dtype, {chunk.rows, problem().outputWidth, 1}};
    chunk.origins = {{type, {strides[0] * vertical.stride, strides[1] * horizontal.stride, 1}}, source.at({top})};

    const auto rowOffset = [=, ring = source.layout.ring, stride = strides[0]](Val row) {
      const Val distance = row * vertical.dilation;
      return (ring ? remainder(top + distance, ring->rows) - remainder(top, ring->rows) : distance) * stride;
    };
    chunk.patches = {problem().patch(), {}, rowOffset, strides[1] * horizontal.dilation};
  }

  /// Rows count from the chunk's first.
  void forEachTile(const Chunk& chunk, const std::function<void(const PixelSpan&)>& body) const {
    CodeBuilder& code = *chunk.firstRow.builder;
    const int64_t width = problem().outputWidth;
    const int pixels = tile_->shape().pixels;
    const auto isEven = [&](const Operand& image) { return isEvenlySpaced(image.layout, width); };
    const bool allEven = isEven(chunk.origins) && std::ranges::all_of(chunk.images, isEven);
    // Tiles that cross rows waste no lanes, but each of their pixels needs an address of its own.
    const bool crossesRows = chunk.rows > 1 && (allEven || (width % pixels != 0 && width < 4 * pixels));
    repeat(code, crossesRows ? 1 : chunk.rows, [&](Val row) {
      forEachBlock(code, crossesRows ? chunk.rows * width : width, pixels, [&](Val column, int64_t count) {
        body({row, column, static_cast<int>(count), crossesRows ? width : 0});
      });
    });
  }

  void emitGroup(const Chunk& chunk, Val group) const {
    const Val groupStream = chunk.channels.stream + group * groupBytes_;
    const Val firstChannel = group * problem().groupOutputChannels() + chunk.channels.first;
    const auto patchesOf = [&](const PixelSpan& pixels) {
      Patches patches = chunk.patches;
      patches.pixels =
          pixels.addressesIn({chunk.origins.layout, chunk.origins.base + group * problem().groupChannels()});
      return tile_->prepare(patches, chunk.tileScratch);
    };
    if (visitsAllChannelsPerTile()) {
      return forEachTile(chunk, [&](const PixelSpan& pixels) {
        const Patches patches = patchesOf(pixels);
        forEachChannelBlock(chunk.channels.count, blockChannels(), groupStream, [&](Val first, int count, Val stream) {
          return emitBlock(chunk, patches, {chunk.images, pixels, firstChannel + first, count}, stream);
        });
      });
    }
    forEachChannelBlock(chunk.channels.count, blockChannels(), groupStream, [&](Val first, int count, Val stream) {
      Val next;
      forEachTile(chunk, [&](const PixelSpan& pixels) {
        next = emitBlock(chunk, patchesOf(pixels), {chunk.images, pixels, firstChannel + first, count}, stream);
      });
      return next;
    });
  }

  Val emitBlock(const Chunk& chunk, const Patches& patches, ProductEpilogue::Block block, Val stream) const {
    Tile::Block products{patches, block.channels};
    const int lanes = tile_->shape().lanes;
    const Val bias = takeSection(stream, problem().accumulator, paddedChannels(block.channels));
    for (int first = 0; first < block.channels; first += lanes) products.initial.push_back(load(bias + first, lanes));
    if (!problem().weights) products.unpacked = {chunk.filter.first + block.firstChannel, chunk.filter.depthStride};

    if (problem().weights && !visitsAllChannelsPerTile()) {
      const int pixels = tile_->shape().pixels;
      const Val position = block.pixels.row * problem().outputWidth + block.pixels.column;
      products.lookahead = {quotient(position, pixels), ceilDiv(chunk.rows * problem().outputWidth, pixels)};
    }
    Val expanded;
    if (compressed_) {
      const Val position = quotient(block.firstChannel - chunk.channels.first, blockChannels());
      expanded = chunk.arguments.scratch + position * compressed_->blockBytes();
    }
    const Sums sums = tile_->accumulate(products, compressed_ ? expanded : stream);
    block.pixels.row = block.pixels.row + chunk.firstRow;
    epilogue().store(chunk.arguments, block, sums, stream);
    return stream;
  }

  Value filter_;
  std::unique_ptr<Tile> tile_;
  std::optional<Band> band_;
  std::optional<CompressedWeights> compressed_;
  double bandCyclesPerByte_ = 0;
  /// In the stream.
  int64_t blockBytes_ = 0;
  int64_t groupBytes_ = 0;
  size_t streamInput_ = 0;
  size_t filterInput_ = 0;
};

}  // namespace

std::unique_ptr<ProductKernel> makeTiledKernel(const Node& node, const ProductProblem& problem,
                                               const KernelOptions& options) {
  return std::make_unique<TiledKernel>(node, problem, options);
}

}  // namespace ingot
