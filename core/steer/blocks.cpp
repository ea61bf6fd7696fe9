#include "core/steer/blocks.h"

#include <set>
#include <span>

namespace thaw {

namespace {

/// A node of the tree of names, with the layers at or below it that own variables.
struct BlockNode {
    std::string_view name;
    std::vector<std::string_view> layers;
};

std::vector<BlockNode> partsOf(const BlockNode& node) {
    std::vector<BlockNode> parts;
    std::map<std::string_view, std::size_t> places;
    for (const std::string_view layer : node.layers) {
        if (layer == node.name) {
            return {};
        }
        const std::string_view name = layer.substr(0, layer.find('.', node.name.size() + 1));
        if (places.emplace(name, parts.size()).second) {
            parts.push_back({name});
        }
        parts[places[name]].layers.push_back(layer);
    }
    return parts;
}

/// Those of the parts that form a numbered series: many, or alike, or called "layer1", "layer2".
std::set<std::string_view> seriesAmong(std::span<const BlockNode> parts) {
    constexpr std::size_t kMany = 6;
    std::map<std::string_view, std::vector<const BlockNode*>> byStem;
    for (const BlockNode& part : parts) {
        const std::size_t stem = part.name.find_last_not_of("0123456789") + 1;
        if (stem < part.name.size()) {
            byStem[part.name.substr(0, stem)].push_back(&part);
        }
    }
    std::set<std::string_view> series;
    for (const auto& [stem, members] : byStem) {
        std::set<Names> builds;
        std::size_t composite = 0;
        for (const BlockNode* member : members) {
            if (member->layers.size() > 1) {
                Names build;
                for (const std::string_view layer : member->layers) {
                    build.emplace_back(layer.substr(member->name.size()));
                }
                builds.insert(std::move(build));
                ++composite;
            }
        }
        const bool named = !stem.empty() && !stem.ends_with('.');
        if (members.size() >= kMany || builds.size() < composite || (named && composite >= 3)) {
            for (const BlockNode* member : members) {
                series.insert(member->name);
            }
        }
    }
    return series;
}

bool holdsSeries(const BlockNode& node) {
    const std::vector<BlockNode> parts = partsOf(node);
    return !seriesAmong(parts).empty() || std::ranges::any_of(parts, holdsSeries);
}

/// `alone` says that the node is all of the model.
void addBlocks(Names& blocks, const BlockNode& node, bool alone) {
    const std::vector<BlockNode> parts = partsOf(node);
    const std::set<std::string_view> series = seriesAmong(parts);
    alone = alone && parts.size() == 1;
    for (const BlockNode& part : parts) {
        if (alone ? !partsOf(part).empty() : !series.contains(part.name) && holdsSeries(part)) {
            addBlocks(blocks, part, alone);
        } else {
            blocks.emplace_back(part.name);
        }
    }
}

} // namespace

Names blocksOf(const Outline& outline) {
    std::set<int> owners;
    for (const Outline::Variable& variable : outline.variables) {
        owners.insert(variable.layer);
    }
    BlockNode model;
    for (const int layer : owners) {
        model.layers.emplace_back(outline.layers[layer].name);
    }
    Names blocks;
    addBlocks(blocks, model, true);
    return blocks;
}

std::vector<int> blockOfEachVariable(const Outline& outline, const Names& blocks) {
    std::map<std::string_view, int> places;
    for (int place = 0; place < std::ssize(blocks); ++place) {
        places.emplace(blocks[place], place);
    }
    std::vector<int> found;
    for (const Outline::Variable& variable : outline.variables) {
        std::string_view node = outline.layers[variable.layer].name;
        while (!places.contains(node) && !node.empty()) {
            node = parentName(node);
        }
        found.push_back(places.at(node));
    }
    return found;
}

} // namespace thaw
