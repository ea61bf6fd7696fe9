#pragma once

#include "core/engine/graph/layer_type.h"

#include <vector>

namespace thaw {

using LayerTypes = std::vector<LayerType>;

/// The catalogue entries of each source file.
LayerTypes denseLayers();
LayerTypes convolutionLayers();
LayerTypes poolLayers();
LayerTypes recurrentLayers();
LayerTypes attentionLayers();
LayerTypes embeddingLayers();
LayerTypes batchNormLayers();
LayerTypes layerNormLayers();
LayerTypes randomLayers();
LayerTypes pointwiseLayers();
LayerTypes softmaxLayers();
LayerTypes arithmeticLayers();
LayerTypes choiceLayers();
LayerTypes joinLayers();
LayerTypes shapeLayers();
LayerTypes reductionLayers();
LayerTypes discreteLayers();
LayerTypes spectralLayers();
LayerTypes groupNormLayers();
LayerTypes functionLayers();
LayerTypes matmulLayers();
LayerTypes samplingLayers();
LayerTypes bareValueLayers();

/// A pool, but also a mean along one axis, and so it lies with those.
std::unique_ptr<Layer> makeGlobalAverage(LayerSetup& setup);

} // namespace thaw
