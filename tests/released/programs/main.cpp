#include <ingot/compile.h>
#include <ingot/offset_planner.h>
#include <ingot/run.h>

#include <iostream>

int main(int, char** argv) try {
  ingot::CompileOptions options;
  options.target.preset = "cortex-m4";
  const ingot::BundleInfo bundle = ingot::compile(argv[1], "out", options);
  std::cout << bundle.activationBytes << " bytes of activations\n";

  ingot::Session session(argv[1]);
  const std::vector<ingot::Array> outputs = session.run(ingot::seededInputs(session.info(), /*seed=*/1));
  std::cout << outputs[0].dtype << ", " << outputs[0].data.size() << " bytes\n";

  ingot::OffsetProblem problem;
  problem.buffers = {{.lower = 0, .upper = 2, .size = 100}, {.lower = 1, .upper = 3, .size = 10}};
  std::cout << ingot::planOffsets(problem).height << " bytes\n";
} catch (const ingot::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
