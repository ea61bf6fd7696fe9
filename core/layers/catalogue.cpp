#include "core/layers/catalogue.h"

#include "core/layers/families.h"

namespace thaw {

const std::vector<LayerType>& layerCatalogue() {
    static const LayerTypes kCatalogue = [] {
        LayerTypes all;
        for (const auto family : {
                 denseLayers,     convolutionLayers, poolLayers,      recurrentLayers,
                 attentionLayers, embeddingLayers,   batchNormLayers, layerNormLayers,
                 randomLayers,    pointwiseLayers,   softmaxLayers,   arithmeticLayers,
                 joinLayers,      shapeLayers,       discreteLayers,  spectralLayers,
                 groupNormLayers, functionLayers,    matmulLayers,    samplingLayers,
                 constantLayers,
             }) {
            const LayerTypes types = family();
            all.insert(all.end(), types.begin(), types.end());
        }
        return all;
    }();
    return kCatalogue;
}

} // namespace thaw
