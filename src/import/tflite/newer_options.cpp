#include "import/tflite/newer_options.h"

#include <algorithm>

#include "support/error.h"

namespace ingot::tflite {
namespace {

/// A kind that the schema leaves out has none.
size_t knownFieldsOf(schema::Options kind) {
  const flatbuffers::TypeTable& kinds = *schema::OptionsTypeTable();
  for (size_t i = 1; i < kinds.num_elems; ++i) {
    if (kinds.values[i] == static_cast<int64_t>(kind))
      return kinds.type_refs[kinds.type_codes[i].sequence_ref]()->num_elems;
  }
  return 0;
}

}  // namespace

void refuseNewerOptions(const Model& model, const Operator& op) {
  const auto* options = static_cast<const flatbuffers::Table*>(op.stored->options());
  if (!options || op.stored->options_type() == schema::Options::NONE) return;
  // The file's verifier passes over the kinds that the schema leaves out.
  const size_t size = std::min<size_t>(model.file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(model.file.data()), size);
  if (!options->VerifyTableStart(verifier)) invalid("its options are corrupt");

  // The list of fields begins with its own size and the table's.
  const auto* slots = reinterpret_cast<const flatbuffers::voffset_t*>(options->GetVTable());
  const size_t count = slots[0] / sizeof(flatbuffers::voffset_t);
  for (size_t field = knownFieldsOf(op.stored->options_type()); field + 2 < count; ++field) {
    if (slots[field + 2] == 0) continue;
    unsupported(
        "it sets an option that is newer than Ingot knows (field {} of its options, in version {} of the operator)",
        field, op.version);
  }
}

}  // namespace ingot::tflite
