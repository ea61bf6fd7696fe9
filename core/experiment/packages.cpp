#include "core/experiment/packages.h"

namespace thaw {

std::string packageOf(const std::filesystem::path& path) {
    const std::string name = path.lexically_normal().string();
    if (name.starts_with("/usr/share/datasets/fashion-mnist/")) {
        return "dataset-fashion-mnist";
    }
    // A voice's folder starts with its language: en_US_f_Allison.
    constexpr std::string_view kSounds = "/usr/share/asterisk/sounds/";
    for (const std::string language : {"en", "es", "fr", "it", "ru"}) {
        if (name.starts_with(std::string(kSounds) + language)) {
            return "asterisk-core-sounds-" + language + "-wav";
        }
    }
    return {};
}

} // namespace thaw
