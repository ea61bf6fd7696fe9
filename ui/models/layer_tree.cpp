#include "ui/models/layer_tree.h"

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

    void addSlot(const Outline::Slot& slot, const Outline::Variable& variable) {
        const std::size_t number = nodeOf(slot.name);
        // The variable of a `parameter` layer has the layer's own name.
        if (nodes[number].kind != LayerNode::Kind::Layer) {
            nodes[number].kind = LayerNode::Kind::Variable;
        }
        upwards(number, [&](LayerNode& node) {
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

void listTrainable(const std::vector<LayerNode>& nodes, std::size_t parent, Names& names) {
    for (const std::size_t child : trainableChildren(nodes, parent)) {
        names.push_back(nodes[child].name);
        listTrainable(nodes, child, names);
    }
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
                tree.addSlot(slot, outline.variables[static_cast<std::size_t>(slot.variable)]);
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
    return std::move(tree.nodes);
}

Names trainableNodes(const Outline& outline) {
    Names names;
    listTrainable(layerTree(outline), 0, names);
    return names;
}

Names mainParts(const Outline& outline) {
    const std::vector<LayerNode> nodes = layerTree(outline);
    std::vector<std::size_t> parts = trainableChildren(nodes, 0);
    while (parts.size() == 1 && nodes[parts[0]].kind == LayerNode::Kind::Group) {
        parts = trainableChildren(nodes, parts[0]);
    }
    Names names;
    for (const std::size_t part : parts) {
        names.push_back(nodes[part].name);
    }
    return names;
}

} // namespace thaw
