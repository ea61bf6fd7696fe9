#pragma once

#include "core/data/source.h"

// One reader for each key that says where a field comes from. `readSource` chooses among them,
// and checks what they have in common.

namespace thaw {

Source readValues(const Value& keys, const SourceContext& context);
Source readFileSource(const Value& keys, const SourceContext& context);
Source readTableSource(const Value& keys, const SourceContext& context);
Source readImages(const Value& keys, const SourceContext& context);
Source readMasks(const Value& keys, const SourceContext& context);
Source readAudio(const Value& keys, const SourceContext& context);
Source generate(const Value& keys, const SourceContext& context);

/// Throws unless it is that of a generator.
const std::string& generatorName(const Value& name);

} // namespace thaw
