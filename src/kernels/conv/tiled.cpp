#include "kernels/conv/tiled.h"

#include <algorithm>

#include <fmt/core.h>

#include "kernels/conv/band.h"
#include "kernels/conv/compressed_weights.h"
#include "kernels/conv/filter_packer.h"
#include "kernels/conv/optimizer_hints.h"
#include "kernels/conv/weight_source.h"
#include "kernels/estimate.h"
#include "kernels/loops/copy.h"
#include "kernels/tiles/tile_choice.h"
#include "support/arithmetic.h"
#include "support/bisection.h"

namespace ingot {
namespace {

constexpr int64_t uncachedBandBytes = 1 << 10;
constexpr int64_t mostChunkRows = 1 << 16;

LayoutNeed imageNeed(const ProductProblem& problem) {
  // A padded image goes through the band, which can gather the planes of its colours itself.
  constexpr int64_t mostColours = 3;
  if (problem.isPadded() && problem.channels <= mostColours) return LayoutNeed::Any;
  const bool runsCrossPixels = problem.patch().length > problem.channels;
  return runsCrossPixels && !problem.isPadded() ? LayoutNeed::DenseLastTwoAxes : LayoutNeed::DenseLastAxis;
}

/// for each image, chunk of rows, group, tile of pixels and block of channels: sum, finish, store
///
/// The stream holds, for each group and block, the bias, the weights unless they have another source, and the
/// epilogue's constants. Scratch holds a staged block of the stream, what that source needs, the band, and what the
/// tile prepares.
class TiledKernel : public ProductKernel {
 public:
  TiledKernel(const Node& node, const ProductProblem& original, const KernelOptions& options)
      : ProductKernel(node, original, imageNeed(original), options),
        spareBytes_(options.spareBytes),
        target_(options.target),
        tile_(chooseTile(problem(), options)),
        weights_(makeWeightSource(node, problem(), *tile_, options)) {
    if (Band::isNeeded(problem(), tile_->input())) band_.emplace(problem(), tile_->input());
    ownFacts().multipliesWordPairs = tile_->multipliesWordPairs();
    ownFacts().summation = tile_->summation();
    overwritesImage_ = band_ && !core().caches && !problem().packsFilter &&
                       !CompressedWeights::suit(problem(), target_) &&
                       problem().window == std::array<WindowAxis, 2>{} && node.operands[0].type() == node.results[0];
    if (overwritesImage_) ownFacts().partition.reset();
  }

  /// A pointwise layer has its rows in the band before it writes them.
  bool canOverwrite(size_t input) const override {
    return input == imageInput ? overwritesImage_ : ProductKernel::canOverwrite(input);
  }

  int64_t extraFlashBytes() const override { return tile_->extraFlashBytes(); }

  void addConstants(const KernelOptions& options) override {
    weights_->addInputs(*this, options);
    streamInput_ = addInput(packStream(options.target));
  }

  std::string description() const override {
    const char* staging = problem().packsFilter ? ", packed" : copiesStream() ? ", staged" : "";
    return fmt::format("{}, {}{}", facts().kind == KernelKind::Conv ? problem().describe("conv") : "matmul",
                       tile_->name(), staging);
  }

  double cycles(int64_t rowCount) const override {
    const int64_t rows = chunkRows(rowCount);
    const int64_t streamBytes =
        problem().groups * problem().groupWeightBytes() + 4 * problem().outputChannels * problem().finishing.constants;
    const double staging = copiesStream()
                               ? cyclesToMove({DType::U8, {streamBytes}}, target_) + cyclesToFetch(streamBytes, core())
                               : weights_->cycles(target_);
    const auto cyclesOfChunk = [&](int64_t count) {
      return count > 0 ? staging + tile_->cyclesOfRows(count, target_) : 0;
    };
    const double waits = core().caches ? cyclesToFetch(problem().groups * problem().groupWeightBytes(), core()) : 0;
    const int64_t chunks = rowCount / rows;
    return cyclesOfRows(rowCount,
                        static_cast<double>(chunks) * cyclesOfChunk(rows) + cyclesOfChunk(rowCount % rows) + waits);
  }

  int64_t scratchBytes(int64_t rowCount) const override {
    return slabBytes() + bandBytes(rowCount) + tile_->scratchBytes();
  }

  void emit(CodeBuilder& /*code*/, const KernelArguments& arguments) const override {
    const Val stream = arguments.inputs[streamInput_].base;
    weights_->forEachSlab(arguments, problem().groupOutputChannels(), [&](Val firstBlock, int64_t channels) {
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
    Operand matrix;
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

  bool copiesStream() const { return problem().stagesWeights && !problem().packsFilter; }
  int blockChannels() const { return tile_->shape().channels; }
  int64_t paddedChannels(int64_t count) const { return roundUp(count, tile_->shape().lanes); }

  int64_t slabBytes() const {
    return copiesStream() ? roundUp(blockBytes_ + weights_->scratchBytes(), 16) : weights_->scratchBytes();
  }

  Tensor packStream(const Target& target) {
    std::vector<int64_t> correction;
    if (problem().foldsInputZero()) {
      correction = problem().zeroPointTerms(problem().inputZero + tile_->input().offset, 0, problem().patch().depth());
    }
    const Tensor bias = epilogue().bias(correction);
    const Tensor weights = weights_->isTheStream() ? tile_->storedWeights() : Tensor();
    StreamWriter stream(target);
    for (int64_t group = 0, first = 0; group < problem().groups; ++group) {
      for (const int64_t end = first + problem().groupOutputChannels(); first < end;) {
        const int count = static_cast<int>(std::min<int64_t>(blockChannels(), end - first));
        stream.append(bias, first, count, paddedChannels(count));
        stream.endSection();
        if (weights_->isTheStream()) tile_->pack(stream, weights, first, count);
        stream.endSection();
        epilogue().pack(stream, first, count);
        if (first == 0) blockBytes_ = stream.size();
        first += count;
      }
    }
    groupBytes_ = stream.size() / problem().groups;
    return std::move(stream).finish();
  }

  /// About, since it is asked before the stream is packed.
  int64_t stagedBytes() const {
    return problem().stagesWeights ? blockChannels() * (problem().patch().depth() * sizeOf(problem().filter) + 16) : 0;
  }

  /// What a cache holds with room to spare.
  static int64_t roomIn(int64_t cacheBytes) { return cacheBytes / 4 * 3; }

  /// Otherwise a block's weights serve all of a chunk's pixels before the next block's are fetched.
  bool visitsAllChannelsPerTile() const {
    if (!core().caches || problem().packsFilter) return !problem().stagesWeights;
    return tile_->scratchBytes() > 0 || problem().groupWeightBytes() <= roomIn(core().caches->secondLevelBytes) / 2;
  }

  int64_t bandBudget(const Band& band) const {
    const std::optional<DataCaches>& caches = core().caches;
    if (!caches) {
      if (goal() == Goal::Ram) return 0;
      // More rows than these hardly save any copying, of the band or of the weights.
      constexpr int64_t enoughPixels = 48;
      const int64_t enough =
          band.bytes(std::max(ceilDiv(enoughPixels, problem().outputWidth), problem().window[0].span() - 1));
      // Packing a weight takes as long as several products with it, and is done again for each band.
      if (problem().packsFilter)
        return std::min(enough, std::max(spareBytes_ - weights_->scratchBytes(), 4 * uncachedBandBytes));
      const int64_t whole = band.bytes(problem().outputHeight);
      // Working in place saves more than a quarter of the band takes.
      const int64_t free = std::max(spareBytes_ - stagedBytes(), overwritesImage_ ? whole / 4 : 0);
      return std::max(
          {uncachedBandBytes, std::min(whole / 8, enough), problem().stagesWeights ? std::min(free, 4 * enough) : 0});
    }
    const int64_t cached = visitsAllChannelsPerTile()
                               ? roomIn(caches->firstLevelBytes)
                               : std::max(roomIn(caches->secondLevelBytes), problem().groupWeightBytes() / 8);
    return std::max(cached, 2 * band.bytes(1));
  }

  int64_t chunkRows(int64_t rowCount) const {
    if (!band_ && (visitsAllChannelsPerTile() || !core().caches)) return rowCount;
    const Band band = band_.value_or(Band(problem(), {problem().input}));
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
      chunk.matrix = weights_->matrixOf(arguments, outer);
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

  WeightSource::Block weightsOf(const Chunk& chunk, Val firstChannel, int channels) const {
    const Val scratch = chunk.arguments.scratch;
    return {chunk.arguments,
            chunk.matrix,
            copiesStream() ? scratch + blockBytes_ : scratch,
            firstChannel,
            firstChannel - chunk.channels.first,
            channels};
  }

  void findPatches(Chunk& chunk, const Operand& image) const {
    const WindowAxis vertical = problem().window[0];
    const WindowAxis horizontal = problem().window[1];
    const Operand source = band_
                               ? band_->stage(image, chunk.firstRow, chunk.rows, chunk.arguments.scratch + slabBytes(),
                                              inputZero(*image.base.builder, chunk.arguments), goal())
                               : image;
    const Val top = chunk.firstRow * (band_ ? 0 : vertical.stride);
    const Dims& strides = source.layout.strides;
    const TensorType type{source.layout.type.dtype, {chunk.rows, problem().outputWidth, 1}};
    chunk.origins = {{type, {strides[0] * vertical.stride, strides[1] * horizontal.stride, 1}}, source.at({top})};

    const auto rowOffset = [=, ring = source.layout.ring, stride = strides[0]](Val row) {
      const Val distance = row * vertical.dilation;
      return (ring ? remainder(top + distance, ring->rows) - remainder(top, ring->rows) : distance) * stride;
    };
    chunk.patches = {problem().patch(),
                     {},
                     rowOffset,
                     strides[1] * horizontal.dilation,
                     chunk.origins.layout.strides[problem().outputWidth == 1 ? 0 : 1],
                     strides[0] * vertical.dilation,
                     source.alignmentOfLines()};
    if (problem().groups > 1) chunk.patches.alignment = sizeOf(type.dtype);
  }

  bool isAllEven(const Chunk& chunk) const {
    const auto isEven = [&](const Operand& image) { return isEvenlySpaced(image.layout, problem().outputWidth); };
    return isEven(chunk.origins) && std::ranges::all_of(chunk.images, isEven);
  }

  /// Tiles that cross rows waste no lanes, but each of their pixels needs an address of its own.
  bool tilesCrossRows(const Chunk& chunk) const {
    const int64_t width = problem().outputWidth;
    const int pixels = tile_->shape().pixels;
    if (chunk.rows == 1 || (tile_->input().isBanded && !isEvenlySpaced(chunk.origins.layout, width))) return false;
    return isAllEven(chunk) || (width % pixels != 0 && width < 4 * pixels);
  }

  /// Rows count from the chunk's first.
  void forEachTile(const Chunk& chunk, const std::function<void(const PixelSpan&)>& body) const {
    CodeBuilder& code = *chunk.firstRow.builder;
    const int64_t width = problem().outputWidth;
    const int pixels = tile_->shape().pixels;
    const bool crossesRows = tilesCrossRows(chunk);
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
      const int64_t bytes = count == blockChannels()
                                ? blockBytes_
                                : groupBytes_ - problem().groupOutputChannels() / blockChannels() * blockBytes_;
      const Val scratch = chunk.arguments.scratch;
      const bool copies = copiesStream();
      if (problem().stagesWeights) weights_->fetch(weightsOf(chunk, firstChannel + first, count), stream);
      if (copies)
        emitCopy(reinterpret(scratch, DType::U32), reinterpret(stream, DType::U32), {{bytes / 4, {1, 1}}}, goal());
      if (copies && (!tilesCrossRows(chunk) || isAllEven(chunk))) {
        walkTiles(chunk, group, firstChannel + first, count, bytes);
      } else {
        forEachTile(chunk, [&](const PixelSpan& pixels) {
          emitBlock(chunk, patchesOf(pixels), {chunk.images, pixels, firstChannel + first, count},
                    copies ? scratch : stream);
        });
      }
      return stream + bytes;
    });
  }

  /// The tiles of one staged block, by a pointer into each image. From indices, LLVM would make more to keep than a
  /// small core has registers for.
  void walkTiles(const Chunk& chunk, Val group, Val firstChannel, int channels, int64_t streamBytes) const {
    CodeBuilder& code = *group.builder;
    const Val zero = indexConstant(code, 0);
    const bool crossesRows = tilesCrossRows(chunk);
    const int64_t count = problem().outputWidth * (crossesRows ? chunk.rows : 1);
    const int pixels = tile_->shape().pixels;
    const int axis = problem().outputWidth == 1 ? 0 : 1;
    // `at` points into the images, then to the first patch, and then to the staged block.
    const size_t patch = chunk.images.size();
    const auto emitTile = [&](Vals at, int size) {
      std::vector<Operand> images;
      for (const Operand& image : chunk.images) {
        const Dims& strides = image.layout.strides;
        images.push_back(
            {{{image.layout.type.dtype, {1, size, channels}}, {0, strides[axis], strides[2]}}, at[images.size()]});
      }
      Patches patches = chunk.patches;
      for (int i = 0; i < size; ++i) patches.pixels.push_back(at[patch] + i * patches.pixelStride);
      at.back() = emitBlock(chunk, patches, {images, {zero, zero, size}, zero, channels}, at.back()) - streamBytes;
      for (size_t i = 0; i < images.size(); ++i) at[i] = images[i].base + size * images[i].layout.strides[1];
      at[patch] = at[patch] + size * patches.pixelStride;
      return at;
    };
    repeat(code, crossesRows ? 1 : chunk.rows, [&](Val row) {
      Vals at;
      for (const Operand& image : chunk.images)
        at.push_back(image.at({chunk.firstRow + row}) + firstChannel * image.layout.strides[2]);
      at.push_back(chunk.origins.at({row}) + group * problem().groupChannels());
      at.push_back(chunk.arguments.scratch);
      const Val end = at[patch] + roundDown(count, pixels) * chunk.patches.pixelStride;
      const auto emitWhole = [&](const Vals& here) {
        Vals next = emitTile(here, pixels);
        for (Val& pointer : next) pointer = pinned(pointer);
        return next;
      };
      if (count >= 2 * pixels && chunk.patches.pixelStride != 0) {
        at = code.loopWhile(at, [&](const Vals& here) { return notEqual(here[patch], end); }, emitWhole);
      } else {
        at = repeat(code, count / pixels, at, [&](Val, const Vals& here) { return emitWhole(here); });
      }
      if (count % pixels != 0) emitTile(at, static_cast<int>(count % pixels));
    });
  }

  Val emitBlock(const Chunk& chunk, const Patches& patches, ProductEpilogue::Block block, Val stream) const {
    Tile::Block products{patches, block.channels};
    const int lanes = tile_->shape().lanes;
    const WeightSource::Block weights = weightsOf(chunk, block.firstChannel, block.channels);
    const Val bias =
        weights_->biasesOf(weights, takeSection(stream, problem().accumulator, paddedChannels(block.channels)));
    for (int first = 0; first < block.channels; first += lanes) products.initial.push_back(load(bias + first, lanes));
    products.unpacked = weights_->unpackedOf(weights);

    const int64_t spanPixels = problem().outputWidth * (tilesCrossRows(chunk) ? chunk.rows : 1);
    const auto leavesRest = [](int64_t count, int size) { return count > size && count % size != 0; };
    products.sharesLoop = visitsAllChannelsPerTile() ? leavesRest(chunk.channels.count, blockChannels())
                                                     : leavesRest(spanPixels, tile_->shape().pixels);
    if (problem().weights && !problem().packsFilter && core().caches && !visitsAllChannelsPerTile()) {
      const int pixels = tile_->shape().pixels;
      const Val position = block.pixels.row * problem().outputWidth + block.pixels.column;
      products.lookahead = {quotient(position, pixels), ceilDiv(chunk.rows * problem().outputWidth, pixels)};
    }
    Val elsewhere = weights_->weightsOf(weights);
    const Sums sums = tile_->accumulate(products, elsewhere ? elsewhere : stream);
    block.pixels.row = block.pixels.row + chunk.firstRow;
    epilogue().store(chunk.arguments, block, sums, stream);
    return stream;
  }

  int64_t spareBytes_;
  /// Only while the program is planned.
  const Target& target_;
  std::unique_ptr<Tile> tile_;
  std::unique_ptr<WeightSource> weights_;
  std::optional<Band> band_;
  bool overwritesImage_ = false;
  /// In the stream.
  int64_t blockBytes_ = 0;
  int64_t groupBytes_ = 0;
  size_t streamInput_ = 0;
};

}  // namespace

std::unique_ptr<ProductKernel> makeTiledKernel(const Node& node, const ProductProblem& problem,
                                               const KernelOptions& options) {
  return std::make_unique<TiledKernel>(node, problem, options);
}

std::unique_ptr<ProductKernel> makeStagedKernel(const Node& node, const ProductProblem& problem,
                                                const KernelOptions& options) {
  const Core& core = options.target.core();
  // A block is some four channels' weights, and should be small beside the layer's own tensors.
  const int64_t blockBytes = 4 * problem.patch().depth() * sizeOf(problem.filter);
  const bool isSmall =
      blockBytes <= std::max({options.spareBytes / 2, node.operands[0].type().bytes() / 16, int64_t{1} << 10});
  if (options.goal == Goal::Speed && (isSmall || core.caches) && FilterPacker::suits(node, problem))
    return std::make_unique<TiledKernel>(node, FilterPacker::withStandIns(problem), options);
  if (core.caches || core.cyclesPerByte == 0 || options.goal != Goal::Speed || !problem.weights || !isSmall ||
      CompressedWeights::suit(problem, options.target)) {
    return nullptr;
  }
  ProductProblem staged = problem;
  staged.stagesWeights = true;
  for (ProductProblem& use : staged.uses) use.stagesWeights = true;
  return std::make_unique<TiledKernel>(node, staged, options);
}

}  // namespace ingot
