#include "kernels/guarded_run.h"

#include <algorithm>

#include "codegen/one_program.h"
#include "run/platforms.h"
#include "support/arithmetic.h"
#include "support/error.h"
#include "support/mapped_file.h"

namespace ingot {
namespace {

// The image is as guarded/image.h describes it.
constexpr int64_t pageBytes = 4096;
constexpr int64_t headerBytes = 64 << 10;
constexpr size_t mostSpans = 4096;
constexpr size_t statusWord = 4;

/// The three regions become one. Only constants and scratch may count on more alignment than their elements'.
void spreadBuffers(Program& program, Random& random) {
  int64_t page = headerBytes + pageBytes;
  for (Buffer& buffer : program.buffers) {
    const bool isAligned = buffer.region == Region::Constants || buffer.name == "scratch";
    const int64_t room = roundUp(buffer.bytes, pageBytes);
    const int64_t highest = roundDown(room - buffer.bytes, isAligned ? buffer.alignment : 1);
    buffer.offset = page + (random.integer(0, 3) == 0 ? 0 : highest);
    page += room + pageBytes;
  }
  for (AddressSpace& space : program.regions.spaces) space.bytes = page;
}

/// The platform's own toolchain with a driver that guards. QEMU's user mode takes the place of the boards whose code it
/// can run, and the others keep their start-up files.
Platform guardingPlatform(const Target& target, const std::filesystem::path& folder) {
  const std::filesystem::path root = INGOT_SOURCE_FOLDER;
  const std::filesystem::path drivers = root / "tests/kernels/guarded";
  Platform platform{{"gcc", "gcc", {"-lm"}}, {folder / "program", "", {}}};
  if (!runsOnHost(target)) platform = platformFor(target, /*profile=*/false);
  if (target.has("v8m.main")) {
    std::filesystem::copy(root / "src/run/driver", folder);
    std::filesystem::copy(drivers / "image.h", folder);
    std::filesystem::copy(drivers / "mpu.c", folder / "driver.c", std::filesystem::copy_options::overwrite_existing);
    return platform;
  }

  std::vector<std::string> link{"-O1",      "-include", "./image_file.h", "-o", "./program", drivers / "process.c",
                                "./model.o"};
  for (const std::string& flag : platform.link.arguments) {
    const auto starts = [&](const char* prefix) { return flag.starts_with(prefix); };
    if (std::ranges::any_of(std::array{"-m", "-l", "-nost", "-static", "-ffree"}, starts)) link.push_back(flag);
  }
  platform.link.arguments = link;
  if (platform.run.program == "qemu-system-arm") platform.run = {"qemu-arm", "qemu-user", {"-cpu", "max", "./program"}};
  if (platform.run.program == "qemu-system-riscv32") platform.run = {"qemu-riscv32", "qemu-user", {"./program"}};
  return platform;
}

}  // namespace

GuardedRun::GuardedRun(Program program, const Target& target, Random& random) : program_(std::move(program)) {
  ensure(program_.buffers.size() <= mostSpans, "the driver has room for every buffer");
  spreadBuffers(program_, random);
  code_ = generateObject(program_, target);
  folder_.write("model.o", code_.file.text());
  folder_.write("image_file.h", fmt::format("#define IMAGE_FILE \"{}/image.bin\"\n", folder_.path().string()));
  const Platform platform = guardingPlatform(target, folder_.path());
  runTool(folder_.locate(platform.link));
  process_ = folder_.locate(platform.run);
}

std::vector<std::byte> GuardedRun::imageWith(std::span<const Tensor> inputs) const {
  std::vector<std::byte> image(program_.regions[Region::Mutable].bytes, std::byte{0xFF});
  Dims header{std::ssize(image), 0, 0, 0, -1, std::ssize(program_.buffers)};
  for (const Buffer& buffer : program_.buffers) {
    header.insert(header.end(), {buffer.offset, buffer.bytes, buffer.region != Region::Constants});
    std::ranges::copy(buffer.contents.data().span(), image.begin() + buffer.offset);
  }
  std::ranges::copy(Tensor::ofIntegers({DType::I32, {std::ssize(header)}}, header).data().span(), image.begin());
  for (size_t i = 0; i < inputs.size(); ++i) {
    std::ranges::copy(inputs[i].data().span(), image.begin() + program_.buffers[program_.inputs[i].buffer].offset);
  }
  return image;
}

std::optional<std::vector<Tensor>> GuardedRun::run(std::span<const Tensor> inputs) const {
  folder_.write("image.bin", asText(imageWith(inputs)));
  runTool(process_);

  const SharedBytes image = mapFile(folder_.path() / "image.bin");
  const auto tensorAt = [&](int64_t offset, const TensorType& type) {
    return Tensor(type, SharedBytes(std::vector(image.data() + offset, image.data() + offset + type.bytes())));
  };
  if (tensorAt(statusWord * sizeof(int32_t), {DType::I32, {}}).at(0).integer() != 0) return std::nullopt;
  std::vector<Tensor> outputs;
  for (const Placeholder& output : program_.outputs) {
    outputs.push_back(tensorAt(program_.buffers[output.buffer].offset, output.type));
  }
  return outputs;
}

}  // namespace ingot
