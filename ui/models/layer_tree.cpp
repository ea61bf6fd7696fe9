#include "ui/models/layer_tree.h"

#include "core/steer/blocks.h"
#include "ui/models/short_names.h"

#include <algorithm>
#include <map>

namespace thaw {
namespace {

class TreeBuilder {
public:
    std::vector<LayerNode> nodes{1};

    std::size_t nodeOf(std::string_view name) {
        if (name.empty()) {
            return 0;
        }
        if (const auto known = m_numbers.find(name); known != m_numbers.end()) {
            return known->second;
        }
        const std::size_t parent = nodeOf(parentName(name));
        const std::size_t number = nodes.size();
        nodes.push_back({.name = std::string(name),
                         .parent = parent,
                         .row = static_cast<int>(nodes[parent].children.size())});
        nodes[parent].children.push_back(number);
        m_numbers.emplace(name, number);
        return number;
    }

    template <typename Change>
    void upwards(std::size_t number, Change change) {
        for (; number != 0; number = nodes[number].parent) {
            change(nodes[number]);
        }
    }

    void addSlot(const Outline::Slot& slot, const Outline::Variable& variable, std::size_t use) {
        const std::size_t number = nodeOf(slot.name);
        // The variable of a `parameter` layer has the layer's own name.
        if (nodes[number].kind != LayerNode::Kind::Layer) {
            nodes[number].kind = LayerNode::Kind::Variable;
        }
        upwards(number, [&](LayerNode& node) {
            node.firstUse = node.variables.empty() ? use : std::min(node.firstUse, use);
            node.variables.push_back(static_cast<std::size_t>(slot.variable));
            node.parameters += slot.name == variable.name ? elementCount(variable.shape) : 0;
            node.matters = true;
        });
    }

private:
    std::map<std::string, std::size_t, std::less<>> m_numbers;
};

std::vector<std::size_t> trainableChildren(const std::vector<LayerNode>& nodes,
                                           std::size_t parent) {
    std::vector<std::size_t> children = nodes[parent].children;
    std::erase_if(children, [&](std::size_t child) {
        return nodes[child].variables.empty() || nodes[parent].kind != LayerNode::Kind::Group;
    });
    return children;
}

/// A bare parameter may be listed anywhere, and runs where a layer first reads it.
std::size_t firstUseOf(const Outline& outline, std::size_t layer) {
    for (std::size_t reader = layer;
         outline.layers[layer].inputs.empty() && reader < outline.layers.size(); ++reader) {
        if (std::ranges::count(outline.layers[reader].inputs, outline.layers[layer].name) > 0) {
            return reader;
        }
    }
    return layer;
}

/// A part with more than half of the model's `all` variables falls into its own parts.
void listStages(const std::vector<LayerNode>& nodes, std::size_t parent, std::size_t all,
                std::vector<std::size_t>& stages) {
    for (const std::size_t child : trainableChildren(nodes, parent)) {
        if (nodes[child].kind == LayerNode::Kind::Group &&
            2 * nodes[child].variables.size() > all) {
            listStages(nodes, child, all, stages);
        } else {
            stages.push_back(child);
        }
    }
}

void listTrainable(const std::vector<LayerNode>& nodes, std::size_t parent,
                   std::vector<std::size_t>& found) {
    for (const std::size_t child : trainableChildren(nodes, parent)) {
        found.push_back(child);
        listTrainable(nodes, child, found);
    }
}

/// A part runs where its first weights do, whatever lies in it before them.
Names inRunningOrder(const std::vector<LayerNode>& nodes, std::vector<std::size_t> parts) {
    std::ranges::stable_sort(parts, {}, [&](std::size_t part) { return nodes[part].firstUse; });
    Names names;
    for (const std::size_t part : parts) {
        names.push_back(nodes[part].name);
    }
    return names;
}

} // namespace

std::string_view LayerNode::label() const {
    return std::string_view(name).substr(name.rfind('.') + 1);
}

std::vector<LayerNode> layerTree(const Outline& outline) {
    TreeBuilder tree;
    bool afterVariables = false;
    for (std::size_t index = 0; index < outline.layers.size(); ++index) {
        const Outline::Layer& layer = outline.layers[index];
        const std::size_t number = tree.nodeOf(layer.name);
        tree.nodes[number].kind = LayerNode::Kind::Layer;
        const bool mayCut = afterVariables && (layer.switchable || layer.type == "stop_gradient");
        tree.upwards(number, [&](LayerNode& node) {
            node.layers.push_back(index);
            node.matters = node.matters || mayCut;
        });
        for (const Outline::Slot& slot : layer.bindings) {
            if (selects(layer.name, slot.name)) {
                tree.addSlot(slot, outline.variables[static_cast<std::size_t>(slot.variable)],
                             firstUseOf(outline, index));
                afterVariables = true;
            }
        }
    }
    for (LayerNode& node : tree.nodes) {
        std::ranges::sort(node.variables);
        node.variables.erase(std::ranges::unique(node.variables).begin(), node.variables.end());
    }
    for (std::size_t index = 0; index < outline.submodels.size(); ++index) {
        tree.nodes[tree.nodeOf(outline.submodels[index])].submodel = index;
    }
    const Names blocks = blocksOf(outline);
    for (std::size_t index = 0; index < blocks.size(); ++index) {
        LayerNode& node = tree.nodes[tree.nodeOf(blocks[index])];
        node.isBlock = true;
        node.color = blocks.size() <= kMostColoredBlocks ? std::optional(index) : std::nullopt;
    }
    return std::move(tree.nodes);
}

Names trainableNodes(const Outline& outline) {
    const std::vector<LayerNode> nodes = layerTree(outline);
    std::vector<std::size_t> found;
    listTrainable(nodes, 0, found);
    return inRunningOrder(nodes, found);
}

Names partsToOffer(const Outline& outline) {
    const Names blocks = mainParts(outline);
    return blocks.size() > kMostColoredBlocks ? blocks : trainableNodes(outline);
}

Names stagesOf(const Outline& outline) {
    const std::vector<LayerNode> nodes = layerTree(outline);
    std::vector<std::size_t> stages;
    listStages(nodes, 0, outline.variables.size(), stages);
    return inRunningOrder(nodes, stages);
}

Names mainParts(const Outline& outline) {
    const std::vector<LayerNode> nodes = layerTree(outline);
    std::vector<std::size_t> blocks;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
        if (nodes[index].isBlock) {
            blocks.push_back(index);
        }
    }
    return inRunningOrder(nodes, blocks);
}

} // namespace thaw
