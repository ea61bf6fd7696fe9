#include "core/engine/graph/builder.h"

#include "core/base/text.h"
#include "core/engine/graph/layer_setup.h"
#include "core/engine/graph/layout_change.h"
#include "core/engine/graph/logits.h"
#include "core/engine/graph/wiring.h"
#include "core/experiment/keys.h"

#include <algorithm>
#include <set>

namespace thaw {

namespace {

constexpr std::size_t kMostNodes = 100'000;
constexpr int kMostCallDepth = 32;
/// Tables of positions are 32 bits wide.
constexpr Index kMostNumbers = (Index{1} << 31) - 1;

using Scope = std::map<std::string, int, std::less<>>;

/// Under which calls a layer runs.
struct CallChain {
    int caller = 0;
    std::string prefix;
    int depth = 0;
};

/// Runs `work`, and gives an error from it whatever it lacks of `place`.
template <typename Work>
auto within(const Place& place, Work work) {
    try {
        return work();
    } catch (const Error& error) {
        const Place& known = error.place().line > 0 ? error.place() : place;
        throw Error(known.in(known.within.empty() ? place.within : known.within), error.cause());
    }
}

class GraphBuilder {
public:
    GraphBuilder(const Blueprint& blueprint, Registry& registry)
        : m_blueprint(blueprint), m_registry(registry) {}

    Graph run() {
        m_graph.batchSize = m_blueprint.batchSize;
        Names fields;
        for (const FieldShape& field : m_blueprint.fields) {
            m_graph.values[field.name] = static_cast<int>(fields.size());
            Node node{Node::Kind::Field, static_cast<int>(fields.size()), 0, field.name};
            node.signature.output = {withBatch(m_graph.batchSize, field.shape)};
            m_graph.nodes.push_back(std::move(node));
            fields.push_back(field.name);
        }
        m_graph.layers =
            wireLayers(m_blueprint.model, m_blueprint.only ? std::nullopt : std::optional(fields),
                       m_blueprint.layerTypes);
        const std::vector<bool> wanted = wantedLayers();
        for (int index = 0; index < std::ssize(m_graph.layers); ++index) {
            if (wanted[index]) {
                addFileLayer(index);
            }
        }
        if (!m_blueprint.only) {
            m_registry.checkTies();
            for (const auto& [name, shape] : m_blueprint.model.shapes.asTable()) {
                m_graph.nodeOf(name, shape.place());
            }
        }
        for (const Value* table : m_blueprint.losses) {
            const std::string& name = table->at("name").asString();
            within(table->place().in(fmt::format("loss \"{}\"", name)),
                   [&] { addLoss(*table, name); });
        }
        return std::move(m_graph);
    }

private:
    std::vector<bool> wantedLayers() const {
        const auto& layers = m_graph.layers;
        std::vector<bool> wanted(layers.size(), !m_blueprint.only);
        if (!m_blueprint.only) {
            return wanted;
        }
        const std::string& only =
            m_blueprint.only->empty() ? layers.back().name : *m_blueprint.only;
        const std::vector<int> selected = calledLayers(layers, only);
        if (selected.empty() || only == "*") {
            Names known;
            for (const GraphLayer& layer : layers) {
                known.push_back(layer.name);
            }
            fail(m_blueprint.model.place, "the output \"{}\" is no layer or submodel{}", only,
                 didYouMean(only, known));
        }
        std::set<std::string_view> names{layers[selected.back()].name};
        for (std::size_t index = layers.size(); index-- > 0;) {
            wanted[index] = names.contains(layers[index].name);
            if (wanted[index]) {
                names.insert(layers[index].inputs.begin(), layers[index].inputs.end());
            }
        }
        return wanted;
    }

    void addFileLayer(int index) {
        GraphLayer& layer = m_graph.layers[index];
        for (const std::string& input : layer.inputs) {
            if (!m_graph.values.contains(input)) {
                fail(layer.place, "it needs the field \"{}\", which was not given", input);
            }
            checkShapeOf(input);
        }
        m_registry.declareLayer(layer.name);
        layer.output =
            within(layer.place, [&] { return addLayer(index, m_graph.values, {index}); });
        for (std::string_view name = layer.name; !name.empty(); name = parentName(name)) {
            m_graph.values[std::string(name)] = layer.output;
        }
    }

    void checkShapeOf(const std::string& input) const {
        const Value* stated = m_blueprint.model.shapes.find(input);
        if (stated == nullptr) {
            return;
        }
        const Shape wanted = stated->asIntegers(-1);
        const Shape found =
            exampleShape(m_graph.nodes[m_graph.values.at(input)].signature.output.shape);
        if (!std::ranges::equal(wanted, found, [](Index a, Index b) { return a < 0 || a == b; })) {
            fail(stated->place(),
                 "the model takes \"{}\" as a batch of examples of the shape {}, found {}. Its "
                 "layers hold for no other: only a size of -1 is free, and an import has fixed "
                 "each free size that they depend on. Give the field that \"shape\", or import the "
                 "model with the sizes of your data: by --size, or from a new export",
                 input, shapeText(wanted), shapeText(found));
        }
    }

    /// Returns the node of the layer's value.
    int addLayer(int index, const Scope& scope, const CallChain& chain) {
        GraphLayer& layer = m_graph.layers[index];
        const Value& table = m_blueprint.model.layers[index];
        std::vector<int> inputs;
        for (const std::string& input : layer.inputs) {
            inputs.push_back(scope.at(input));
        }
        const auto blank = [&] {
            return Node{Node::Kind::Layer, index, chain.caller, chain.prefix + layer.name};
        };
        const bool own = chain.depth == 0;
        bool activated = false;
        int output = 0;
        if (layer.calls.empty()) {
            output = addNode(blank(), typeOf(table, m_blueprint.layerTypes), table, layer.name,
                             inputs, &activated);
        } else {
            output = addCall(layer, inputs, chain);
        }
        if (own) {
            layer.core = layer.calls.empty() ? output : -1;
            layer.summary = layer.core < 0 ? "Calls " + layer.calls : summaryOf(layer);
        }
        if (const Value* activation = table.find("activation")) {
            const Value bare(Value::Table{{"type", activation->asChoice(m_activations)}});
            if (!activated) {
                output = addNode(blank(), typeOf(bare, m_blueprint.layerTypes), bare, layer.name,
                                 {output}, nullptr);
            }
            layer.summary += own ? ", " + activation->asString() : "";
        }
        return output;
    }

    std::string summaryOf(const GraphLayer& layer) const {
        std::string summary = m_graph.nodes[layer.core].signature.summary;
        if (summary.empty()) {
            summary = layer.type;
            std::ranges::replace(summary, '_', ' ');
            summary[0] = static_cast<char>(std::toupper(summary[0]));
        }
        return summary;
    }

    int addCall(const GraphLayer& call, const std::vector<int>& inputs, const CallChain& chain) {
        if (chain.depth == kMostCallDepth) {
            fail({}, "calls are nested more than {} deep", kMostCallDepth);
        }
        const std::vector<int> called = calledLayers(m_graph.layers, call.calls);
        const Names outer = outerInputs(m_graph.layers, called);
        Scope scope;
        for (std::size_t i = 0; i < outer.size(); ++i) {
            scope[outer[i]] = inputs[i];
        }
        const CallChain deeper{chain.caller, chain.prefix + call.name + '/', chain.depth + 1};
        int output = 0;
        for (const int index : called) {
            const std::string& name = m_graph.layers[index].name;
            try {
                output = scope[name] = addLayer(index, scope, deeper);
            } catch (const Error& error) {
                if (!m_graph.layers[index].calls.empty()) {
                    throw;
                }
                fail({}, "in calling \"{}\": {}", name, error.cause());
            }
        }
        return output;
    }

    int addNode(Node node, const LayerType& type, const Value& table, const std::string& owner,
                const std::vector<int>& inputs, bool* activated) {
        std::vector<Port> ports;
        for (const int input : inputs) {
            ports.push_back(m_graph.nodes[input].signature.output);
        }
        LayerSetup setup(type, table, owner, std::move(ports), m_graph.batchSize,
                         m_blueprint.threads, m_registry);
        node.layer = type.make(setup);
        node.signature = std::move(setup.signature);
        Port& output = node.signature.output;
        output.channelsLast = setup.outputChannelsLast() && output.shape.size() > 2;
        if (output.size() > kMostNumbers) {
            fail({}, "its output {} would need {} of memory, and the limit for one value is 8 GiB",
                 shapeText(output.shape), byteSize(4.0 * static_cast<double>(output.size())));
        }
        for (const int input : inputs) {
            node.inputs.push_back(inLayout(input, setup.channelsLast(), node));
        }
        if (setup.stage) {
            node.inputs.front() = staged(node.inputs.front(), std::move(*setup.stage), node);
        }
        if (activated != nullptr) {
            *activated = setup.tookActivation();
        }
        const int added = append(std::move(node));
        m_logits.notice(added, type, table, inputs);
        return added;
    }

    /// The node that has the value of `source` with its channels last in memory, or not.
    int inLayout(int source, bool channelsLast, const Node& user) {
        const Port& port = m_graph.nodes[source].signature.output;
        if (port.channelsLast == channelsLast || port.shape.size() <= 2) {
            return source;
        }
        return staged(source, layoutChange(port), user);
    }

    /// The node of a stage on the value of `source`. Its time counts towards that value's layer.
    int staged(int source, Stage stage, const Node& user) {
        const auto [entry, fresh] = m_stages.try_emplace({source, stage.key});
        if (fresh) {
            const Node& from = m_graph.nodes[source];
            const Node& like = from.kind == Node::Kind::Layer ? from : user;
            entry->second = append({Node::Kind::Layer,
                                    like.origin,
                                    like.caller,
                                    like.name,
                                    {source},
                                    std::move(stage.signature),
                                    std::move(stage.layer)});
        }
        return entry->second;
    }

    int append(Node node) {
        if (m_graph.nodes.size() == kMostNodes) {
            fail({}, "with its calls the model runs more than {} operations", kMostNodes);
        }
        m_graph.nodes.push_back(std::move(node));
        return static_cast<int>(m_graph.nodes.size()) - 1;
    }

    void addLoss(const Value& table, const std::string& name) {
        const LayerType& type = typeOf(table, m_blueprint.lossTypes);
        Names keys = experimentKeys("loss");
        for (const Setting& setting : type.settings) {
            keys.push_back(setting.key);
        }
        table.allowKeys(keys, fmt::format("a loss of type {}", type.name));
        GraphLoss loss;
        std::vector<int> inputs;
        if (type.mostInputs > 0) {
            loss.predictions = lossInputs(table.at("prediction"), type, inputs);
            inputs.front() = m_logits.inputFor(table, inputs.front());
            if (!table.at("target").isNumber()) {
                loss.targets = lossInputs(table.at("target"), type, inputs);
            }
        }
        const int origin = static_cast<int>(m_graph.losses.size());
        loss.node =
            addNode({Node::Kind::Loss, origin, 0, name}, type, table, name, inputs, nullptr);
        m_graph.losses.push_back(std::move(loss));
    }

    Names lossInputs(const Value& value, const LayerType& type, std::vector<int>& inputs) const {
        Names names = value.asNames();
        if (names.empty() || std::ssize(names) > type.mostInputs / 2) {
            value.reject(type.mostInputs == 2
                             ? "one name"
                             : fmt::format("from 1 to {} names", type.mostInputs / 2));
        }
        for (std::string& name : names) {
            inputs.push_back(m_graph.nodeOf(name, value.place()));
            const std::vector<int> layers = calledLayers(m_graph.layers, name);
            name = layers.empty() ? name : m_graph.layers[layers.back()].name;
        }
        return names;
    }

    const Blueprint& m_blueprint;
    Registry& m_registry;
    const Names m_activations = activationNames(m_blueprint.layerTypes);
    Graph m_graph;
    LogitFinder m_logits{m_graph, m_blueprint.layerTypes,
                         [this](int like, const LayerType& type, const Value& table,
                                const std::vector<int>& inputs) {
                             const Node& first = m_graph.nodes[like];
                             return addNode(
                                 {Node::Kind::Layer, first.origin, first.caller, first.name}, type,
                                 table, m_graph.layers[first.origin].name, inputs, nullptr);
                         }};
    std::map<std::pair<int, std::string>, int> m_stages; ///< Nodes by source and key.
};

} // namespace

Graph buildGraph(const Blueprint& blueprint, Registry& registry) {
    return GraphBuilder(blueprint, registry).run();
}

Names activationNames(const std::vector<LayerType>& layerTypes) {
    Names names;
    for (const LayerType& type : layerTypes) {
        if (type.activation) {
            names.push_back(type.name);
        }
    }
    return names;
}

} // namespace thaw
