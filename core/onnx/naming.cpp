#include "core/onnx/naming.h"

#include "core/onnx/source_names.h"

#include <algorithm>

namespace thaw::importer {
namespace {

/// Larger constants go into the weights, and smaller ones into the experiment file.
constexpr Index kMostWrittenValues = 16384;

std::string joinedName(std::string_view first, std::string_view second) {
    return fmt::format("{}{}{}", first, first.empty() || second.empty() ? "" : ".", second);
}

/// The module that owned a layer's weights, going by their names.
std::string ownerOf(const Node& node) {
    for (const auto& [key, weight] : node.weights) {
        const std::string& name = weight->name;
        if (!name.empty() && (key.empty() || name.ends_with("." + key))) {
            return name.substr(0, name.size() - (key.empty() ? 0 : key.size() + 1));
        }
    }
    return "";
}

class Namer {
public:
    Namer(Net& net, bool optimized) : m_net(net), m_optimized(optimized) {}

    Naming run(const std::vector<int>& inputs) {
        m_result.layers = m_net.live();
        std::erase_if(m_result.layers, [&](int id) { return m_net[id].is("input"); });
        for (const int id : m_result.layers) {
            giveStoredItsWeight(id);
            for (const auto& entry : m_net[id].weights) {
                m_users[entry.second].push_back(id);
            }
        }
        findCalls();
        for (int id = 0; id < m_net.size() && !m_optimized; ++id) {
            const Node& node = m_net[id];
            if (node.values && !node.values->empty() && !node.name.empty() &&
                !node.name.ends_with("num_batches_tracked")) {
                m_stored.emplace(node.name, id);
            }
        }
        nameOwners();
        keepTheRest();
        nameWeighted();
        for (const int id : inputs) {
            const std::string& name = m_net[id].name;
            const bool usable = isUsableName(name) && name.find('.') == name.npos;
            m_result.names[id] = m_result.tree.take(usable ? name : "input");
        }
        nameTheRest();
        for (const int id : m_result.layers) {
            storeWeights(id);
        }
        return std::move(m_result);
    }

private:
    void giveStoredItsWeight(int id) {
        Node& node = m_net[id];
        if (!node.is("parameter") && !node.is("constant")) {
            return;
        }
        node.settings.set("shape", node.shape);
        if (node.is("parameter") || !node.origins.empty() ||
            elementCount(node.shape) > kMostWrittenValues) {
            node.weights[""] = m_net.weight(m_net.whole(id));
            return;
        }
        Value::Array values;
        for (const double value : *node.values) {
            values.emplace_back(tidied(value));
        }
        node.settings.set("values", std::move(values));
    }

    void findCalls() {
        for (const int id : m_result.layers) {
            const Node& node = m_net[id];
            const int firstId =
                node.weights.empty() ? id : m_users[node.weights.begin()->second][0];
            const Node& first = m_net[firstId];
            const bool sameModule =
                node.scope == first.scope || withoutNumber(node.scope) == first.scope ||
                (withoutNumber(node.scope) == withoutNumber(first.scope) && !m_optimized);
            if (firstId != id && sameModule && node.type == first.type && !node.inputs.empty() &&
                node.settings == first.settings && node.weights == first.weights) {
                m_result.calls[id] = firstId;
            }
        }
    }

    bool needsName(int id) const {
        return !m_net[id].weights.empty() && !m_result.calls.contains(id) &&
               !m_result.names.contains(id);
    }

    /// Whether all that the source has below this name is the layer's, under the same keys.
    bool mayOwn(const Node& node, const std::string& owner) const {
        const std::string below = owner + ".";
        for (auto each = m_stored.lower_bound(below);
             each != m_stored.end() && each->first.starts_with(below); ++each) {
            const WeightPointer weight = node.weight(each->first.substr(below.size()));
            if (!weight || weight->name != each->first) {
                return false;
            }
        }
        return m_result.tree.isFree(owner);
    }

    void nameOwners() {
        // Of layers that share weights, the one that they are named after comes first.
        for (const bool sure : {true, false}) {
            for (const int id : m_result.layers) {
                const Node& node = m_net[id];
                const std::string owner = ownerOf(node);
                const bool shared = std::ranges::any_of(node.weights, [&](const auto& entry) {
                    return m_users[entry.second].size() > 1;
                });
                const bool byScope = m_optimized && !node.scope.empty() && !node.inputs.empty();
                if (needsName(id) && mayOwn(node, owner) &&
                    (!shared || node.scope == owner || (!sure && !byScope))) {
                    m_result.names[id] = m_result.tree.take(owner);
                }
            }
        }
    }

    /// Gives a layer of its own to each tensor of a `state_dict` that no layer has under its name.
    void keepTheRest() {
        std::set<std::string> held;
        std::set<std::string> used;
        for (const int id : m_result.layers) {
            for (const auto& [key, weight] : m_net[id].weights) {
                const bool named = m_result.names.contains(id) &&
                                   joinedName(m_result.names[id], key) == weight->name;
                (named || key.starts_with("running_") ? held : used).insert(weight->name);
                // A recurrent layer has these with their gates in another order.
                held.insert(weight->madeFrom.begin(), weight->madeFrom.end());
                // The first user owns a tied variable, unless it has no module's name to give it.
                const Node& first = m_net[m_users[weight][0]];
                if (named && (first.inputs.empty() || !m_result.tree.isFree(first.scope))) {
                    m_firstNames[weight] = weight->name;
                }
            }
        }
        for (const auto& [name, id] : m_stored) {
            Node& node = m_net[id];
            if (held.contains(name)) {
                continue;
            }
            if (!m_result.tree.isFree(name)) {
                fail({},
                     "the tensor \"{}\" cannot keep its name, which is also a module's or lies "
                     "below another tensor's",
                     name);
            }
            node.type = used.contains(name) && !isLayer(id) ? "parameter" : node.type;
            node.origins = {id};
            node.settings = {};
            giveStoredItsWeight(id);
            m_result.names[id] = m_result.tree.take(name);
            m_firstNames[node.weight("")] = name;
            // Flags and whole numbers may be in use, and yet not be among the weights.
            if (!isLayer(id)) {
                m_result.layers.insert(m_result.layers.begin(), id);
            }
        }
    }

    bool isLayer(int id) const { return std::ranges::count(m_result.layers, id) > 0; }

    /// Where a tie is stored under one name only, the scope has the other.
    void nameWeighted() {
        for (const int id : m_result.layers) {
            const Node& node = m_net[id];
            if (needsName(id)) {
                const bool byScope = !node.inputs.empty() && m_result.tree.isFree(node.scope);
                m_result.names[id] =
                    m_result.tree.take(byScope ? node.scope : joinedName(node.scope, node.type));
            }
        }
    }

    void nameTheRest() {
        std::map<std::string, int> population;
        for (const int id : m_result.layers) {
            for (std::string_view scope = m_net[id].scope; !scope.empty();
                 scope = parentName(scope)) {
                ++population[std::string(scope)];
            }
        }
        for (const int id : m_result.layers) {
            const Node& node = m_net[id];
            if (m_result.names.contains(id)) {
                continue;
            }
            const auto call = m_result.calls.find(id);
            m_result.names[id] =
                m_result.tree.take(call != m_result.calls.end() ? m_result.names.at(call->second)
                                   : population[node.scope] == 1 && m_result.tree.isFree(node.scope)
                                       ? node.scope
                                       : joinedName(node.scope, node.type));
        }
    }

    void storeWeights(int id) {
        const Node& node = m_net[id];
        const std::string& layer = m_result.names.at(id);
        if (m_result.calls.contains(id)) {
            return;
        }
        for (const auto& [key, weight] : node.weights) {
            const std::string name = joinedName(layer, key);
            m_result.weights[name] = weight->tensor;
            const bool trained = !key.starts_with("running_") && !node.is("constant");
            const auto first = m_firstNames.try_emplace(weight, name).first;
            const bool isFirst = first->second == name;
            if (!isFirst && trained && !m_optimized) {
                m_result.ties.set(name, first->second);
            } else if (trained && !weight->learnt) {
                m_result.frozen.push_back(name);
            }
            // Some versions name a folded bias after the convolution's input, which two may share.
            if (!isFirst && m_optimized && node.type.starts_with("conv") &&
                weight->name.ends_with("_bias")) {
                m_result.overwritten.push_back(layer);
            }
            if (weight->name.empty()) {
                Names& list = weight->learnt ? m_result.lost : m_result.added;
                const std::string& listed = weight->learnt ? layer : name;
                if (list.empty() || list.back() != listed) {
                    list.push_back(listed);
                }
            } else if (isFirst && weight->name != name && m_users[weight].size() <= 1) {
                m_result.changed.push_back(fmt::format("\"{}\" to \"{}\"", weight->name, name));
            } else if (node.is("parameter") && isFirst && m_users[weight].size() <= 1) {
                m_result.bare.push_back(name);
            }
        }
    }

    Net& m_net;
    bool m_optimized;
    Naming m_result;
    std::map<std::string, int> m_stored; ///< The nodes of the source's tensors, by name.
    std::map<WeightPointer, std::vector<int>> m_users;
    std::map<WeightPointer, std::string> m_firstNames;
};

} // namespace

bool NameTree::isFree(const std::string& name) const {
    for (std::string_view above = name; !above.empty(); above = parentName(above)) {
        if (m_leaves.contains(above)) {
            return false;
        }
    }
    return !name.empty() && !m_branches.contains(name);
}

std::string NameTree::take(std::string wanted) {
    for (std::size_t dot = wanted.find('.'); dot != wanted.npos; dot = wanted.find('.', dot + 1)) {
        if (m_leaves.contains(std::string_view(wanted).substr(0, dot))) {
            wanted[dot] = '_';
        }
    }
    std::string name = wanted;
    for (int& number = m_lastNumbers.try_emplace(wanted, 1).first->second; !isFree(name);) {
        name = fmt::format("{}_{}", wanted, ++number);
    }
    for (std::string_view above = parentName(name); !above.empty(); above = parentName(above)) {
        m_branches.emplace(above);
    }
    m_leaves.insert(name);
    return name;
}

Naming nameLayers(Net& net, const std::vector<int>& inputs, bool optimized) {
    return Namer(net, optimized).run(inputs);
}

} // namespace thaw::importer
