#pragma once

#include "core/onnx/conversion.h"

/// Finds the layers that an exporter took apart. What is not recognised stays as general layers.
namespace thaw::importer {

/// GELU, SiLU and their like, however they are spelt.
void recogniseActivations(Net& net);

/// `nn.MultiheadAttention` on one sequence.
void recogniseAttention(Net& net);

/// Recurrent layers that were written out step by step.
void recogniseUnrolled(Conversion& conversion);

/// Puts directions and stacked layers together, and notices when only the last states are used.
void joinRecurrent(Net& net);

/// Makes a product with bare parameters of each dense layer that could not keep its weight's name:
/// one that its author called something else, cut out of a larger one, or computed.
void spellOutOddDense(Net& net);

/// One layer and one direction, without its weights. `sequence` is [time, features].
Node recurrentNode(const std::string& type, const View& sequence, Index units, bool relu);

} // namespace thaw::importer
