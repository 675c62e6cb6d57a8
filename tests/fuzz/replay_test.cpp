#include <filesystem>
#include <map>

#include <gtest/gtest.h>

#include "fuzz/readers.h"
#include "support/mapped_file.h"

namespace ingot::fuzz {
namespace {

TEST(FuzzCases, ShowNoFault) {
  const std::map<std::string, void (*)(Input)> readers = {{".onnx", compile}, {".tflite", compile}, {".ir", ir},
                                                          {".npy", npy},      {".npz", npy},        {".csv", csv},
                                                          {".yaml", profile}};
  int replayed = 0;
  for (const char* folder : {INGOT_ROOT "/examples/digits", INGOT_ROOT "/tests/fuzz/cases"}) {
    std::error_code missing;
    for (const auto& entry : std::filesystem::directory_iterator(folder, missing)) {
      const auto reader = readers.find(entry.path().extension());
      if (reader == readers.end()) continue;
      EXPECT_NO_THROW(tolerateRefusal(reader->second, mapFile(entry.path()).span())) << entry.path();
      ++replayed;
    }
  }
  EXPECT_GE(replayed, 2);
}

TEST(FuzzCases, AreReadAsSamplesAndAsUpdates) {
  const SharedBytes file = mapFile(INGOT_ROOT "/examples/digits/samples.npz");
  EXPECT_NO_THROW(calibration(file.span()));
  EXPECT_NO_THROW(weights(file.span()));
}

}  // namespace
}  // namespace ingot::fuzz
