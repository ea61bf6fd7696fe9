#include "core/engine/losses/catalogue.h"

#include "core/engine/losses/loss.h"

namespace thaw {

const std::vector<LayerType>& lossCatalogue() {
    static const std::vector<LayerType> kCatalogue = [] {
        std::vector<LayerType> all;
        for (const auto family :
             {elementLosses, crossEntropyLosses, separationLosses, penaltyLosses}) {
            const std::vector<LayerType> types = family();
            all.insert(all.end(), types.begin(), types.end());
        }
        return all;
    }();
    return kCatalogue;
}

} // namespace thaw
