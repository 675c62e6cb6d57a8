// The library inside somebody else's process.
#include <future>
#include <map>

#include <gmock/gmock.h>
#include <unistd.h>

#include "ingot/run.h"
#include "support/mapped_file.h"

namespace ingot {
namespace {

namespace fs = std::filesystem;
using Bytes = std::vector<std::byte>;

const fs::path digits = fs::path(INGOT_EXAMPLES) / "digits";
const fs::path models[] = {digits / "digits.onnx", digits / "digits_int8.tflite"};

Bytes contentsOf(const fs::path& file) {
  const SharedBytes contents = mapFile(file);
  return {contents.span().begin(), contents.span().end()};
}

/// What each kind of call gives.
struct Outcome {
  std::map<std::string, int> operators;
  Bytes object;
  Bytes output;
  std::string refusal;

  bool operator==(const Outcome&) const = default;
};

Outcome useEverything(const fs::path& model, const fs::path& folder) {
  Outcome outcome{inspect(model).operatorCounts};
  compile(model, folder, {.target = {"cortex-m4"}}, "net");
  outcome.object = contentsOf(folder / "net.o");
  Session session(model);
  outcome.output = session.run(seededInputs(session.info(), 1)).at(0).data;
  try {
    inspect(ModelSource::fromBytes(Bytes(3)));
  } catch (const Error& error) {
    outcome.refusal = error.what();
  }
  return outcome;
}

TEST(HostSafety, ThreadsGetWhatOneAloneDoes) {
  const fs::path folder = fs::path(testing::TempDir()) / ("ingot-threads-" + std::to_string(getpid()));
  std::vector<std::future<Outcome>> threads;
  for (size_t i = 0; i < 4; ++i) {
    threads.push_back(std::async(std::launch::async, useEverything, models[i % 2], folder / std::to_string(i)));
  }
  for (const auto& thread : threads) thread.wait();
  const Outcome alone[] = {useEverything(models[0], folder), useEverything(models[1], folder)};
  for (size_t i = 0; i < threads.size(); ++i) EXPECT_TRUE(threads[i].get() == alone[i % 2]) << i;
  EXPECT_NE(alone[0].object, alone[1].object);
  fs::remove_all(folder);
}

TEST(HostSafety, ADamagedModelIsReadOrRefused) {
  for (const fs::path& model : models) {
    const Bytes whole = contentsOf(model);
    int refused = 0;
    for (size_t place = 0; place < whole.size(); place += whole.size() / 100) {
      Bytes flipped = whole;
      flipped[place] ^= std::byte{0xC1};
      for (const Bytes& damaged : {flipped, Bytes(whole.begin(), whole.begin() + place)}) {
        try {
          inspect(ModelSource::fromBytes(damaged));
        } catch (const Error& error) {
          EXPECT_NE(error.kind(), Error::Kind::Internal) << error.what();
          ++refused;
        }
      }
    }
    EXPECT_GE(refused, 100);
  }
}

TEST(HostSafety, WrongArgumentsAreErrors) {
  Session session(models[0]);
  const Array good = seededInputs(session.info(), 1).at(0);
  const Array wrong[] = {{"text", good.shape, good.data},
                         {good.dtype, good.shape, {}},
                         {good.dtype, {-1}, good.data},
                         {good.dtype, {INT64_MAX, 2}, good.data}};
  for (const Array& array : wrong) {
    EXPECT_THROW(session.run({array}), Error);
    EXPECT_THROW(encodeNpy(array), Error);
    EXPECT_THROW(convert(array, "int8"), Error);
  }
  EXPECT_THROW(session.run({}), Error);
  EXPECT_THROW(seededInputs({.inputs = {{"x", "text"}}}, 0), Error);
  for (const int64_t extent : {INT64_MIN, int64_t{-1}, INT64_MAX}) {
    const ModelOptions options{
        .inputShapes = {{session.info().inputs[0].name, std::vector(good.shape.size(), extent)}}};
    EXPECT_THROW(inspect(models[0], options), Error);
  }
  for (const int64_t limit : {INT64_MIN, int64_t{0}}) EXPECT_THROW(Session(models[0], {.ramLimit = limit}), Error);
}

}  // namespace
}  // namespace ingot
