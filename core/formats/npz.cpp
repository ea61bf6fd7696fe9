#include "core/formats/npz.h"

namespace thaw {

namespace {

constexpr std::string_view kMemberEnding = ".npy";

} // namespace

Names npzKeys(const std::filesystem::path& file) {
    Names keys;
    for (const std::string& name : zipMembers(file)) {
        if (name.ends_with(kMemberEnding) && !name.starts_with("__MACOSX/")) {
            keys.push_back(name.substr(0, name.size() - kMemberEnding.size()));
        }
    }
    return keys;
}

std::unique_ptr<ByteSource> openNpzArray(const std::filesystem::path& file,
                                         const std::string& key) {
    auto member =
        openZipMember(file, key + std::string(kMemberEnding), fmt::format("array \"{}\"", key));
    if (!member) {
        fail({file.string()}, "has no array \"{}\"{}", key, didYouMean(key, npzKeys(file)));
    }
    return member;
}

} // namespace thaw
