#include "core/onnx/layer_settings.h"

#include "core/engine/graph/wiring.h"
#include "core/engine/layers/catalogue.h"

namespace thaw {

Value layerSetting(const std::string& type, const Value& settings, std::string_view key) {
    return typeOf(Value::Table{{"type", type}}, layerCatalogue()).setting(settings, key);
}

void setLayerSetting(const std::string& type, Value& settings, const std::string& key,
                     double value) {
    if (value != layerSetting(type, {}, key).asNumber()) {
        settings.set(key, value);
    }
}

} // namespace thaw
