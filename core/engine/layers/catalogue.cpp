#include "core/engine/layers/catalogue.h"

#include "core/engine/layers/families.h"

namespace thaw {

const std::vector<LayerType>& layerCatalogue() {
    static const LayerTypes kCatalogue = [] {
        LayerTypes all;
        for (const auto family : {
                 denseLayers,      convolutionLayers, poolLayers,      recurrentLayers,
                 attentionLayers,  embeddingLayers,   bareValueLayers, batchNormLayers,
                 layerNormLayers,  randomLayers,      pointwiseLayers, softmaxLayers,
                 arithmeticLayers, joinLayers,        shapeLayers,     reductionLayers,
                 discreteLayers,   spectralLayers,    groupNormLayers, functionLayers,
                 matmulLayers,     samplingLayers,    choiceLayers,
             }) {
            const LayerTypes types = family();
            all.insert(all.end(), types.begin(), types.end());
        }
        return all;
    }();
    return kCatalogue;
}

} // namespace thaw
