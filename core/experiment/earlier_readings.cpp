#include "core/experiment/earlier_readings.h"

#include <algorithm>

namespace thaw {

void keepEarlierReadings(Value& document) {
    Value* splits = document.find("data");
    if (splits == nullptr) {
        return;
    }
    for (auto& [split, fields] : splits->asTable()) {
        const bool rows = std::ranges::any_of(fields.asTable(), [](const auto& field) {
            return field.second.find("file") != nullptr || field.second.find("values") != nullptr;
        });
        for (auto& [name, keys] : fields.asTable()) {
            const bool masks = keys.find("masks") != nullptr;
            if (masks && keys.find("ignore") == nullptr) {
                keys.set("ignore", Names());
            }
            if (keys.find("audio") != nullptr && keys.find("resampler") == nullptr) {
                keys.set("resampler", "libsamplerate");
            }
            if (rows && keys.find("order") == nullptr &&
                (masks || keys.find("images") != nullptr || keys.find("audio") != nullptr)) {
                keys.set("order", "bytewise");
            }
        }
    }
}

} // namespace thaw
