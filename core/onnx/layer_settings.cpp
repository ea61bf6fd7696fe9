#include "core/onnx/layer_settings.h"

#include "core/engine/graph/wiring.h"
#include "core/engine/layers/catalogue.h"
#include "core/formats/toml.h"

#include <algorithm>

namespace thaw {

Value layerSetting(const std::string& type, const Value& settings, std::string_view key) {
    if (const Value* given = settings.find(key)) {
        return *given;
    }
    const Value table(Value::Table{{"type", type}});
    const std::vector<Setting>& known = typeOf(table, layerCatalogue()).settings;
    const auto setting = std::ranges::find(known, key, &Setting::key);
    THAW_ASSERT(setting != known.end());
    return parseToml("it = " + setting->fallback, "the catalogue").at("it");
}

void setLayerSetting(const std::string& type, Value& settings, const std::string& key,
                     double value) {
    if (value != layerSetting(type, {}, key).asNumber()) {
        settings.set(key, value);
    }
}

} // namespace thaw
