#include "ui/models/short_names.h"

#include "core/steer/blocks.h"

#include <set>

namespace thaw {

ShortNames::ShortNames(const Outline& outline) {
    const Names blocks = blocksOf(outline);
    // Among a few blocks, only what holds them all is a wrapper.
    const std::size_t least =
        blocks.size() > kMostColoredBlocks ? blocks.size() / 2 + 1 : blocks.size();
    std::map<std::string, std::size_t> held;
    for (const std::string& block : blocks) {
        for (auto dot = block.find('.'); dot != std::string::npos; dot = block.find('.', dot + 1)) {
            // A number alone is no name.
            if (std::isdigit(static_cast<unsigned char>(block[dot + 1])) != 0) {
                break;
            }
            ++held[block.substr(0, dot + 1)];
        }
    }
    for (const auto& [wrapper, count] : held) {
        if (count < least) {
            continue;
        }
        m_wrappers.insert(m_wrappers.begin(), wrapper);
        std::set<std::string> distinct;
        for (const std::string& block : blocks) {
            distinct.insert(of(block));
        }
        if (distinct.size() < blocks.size()) {
            m_wrappers.erase(m_wrappers.begin());
            return;
        }
    }
}

std::string ShortNames::of(const std::string& name) const {
    const auto wrapper = std::ranges::find_if(
        m_wrappers, [&](const std::string& one) { return name.starts_with(one); });
    return wrapper == m_wrappers.end() ? name : name.substr(wrapper->size());
}

std::string ShortNames::in(const std::string& text) const {
    std::string shortened;
    for (std::size_t start = 0; start < text.size();) {
        const std::size_t end = std::min(text.find_first_of(" +", start), text.size() - 1) + 1;
        shortened += of(text.substr(start, end - start));
        start = end;
    }
    return shortened;
}

} // namespace thaw
