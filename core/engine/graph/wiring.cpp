#include "core/engine/graph/wiring.h"

#include "core/experiment/keys.h"

#include <algorithm>
#include <set>

namespace thaw {

namespace {

void checkLayerName(const Value& value) {
    const std::string& name = value.asString();
    const bool unprintable = std::ranges::any_of(name, [](unsigned char c) { return c < ' '; });
    if (name.empty() || name.starts_with('.') || name.ends_with('.') ||
        name.find("..") != std::string::npos) {
        value.reject("words joined by single dots");
    }
    if (unprintable || name.find_first_of("*@") != std::string::npos) {
        value.reject("free of \"*\", \"@\" and control characters");
    }
    if (name.starts_with("optimizer/")) {
        value.reject("a name that does not begin with \"optimizer/\", which checkpoints use");
    }
    if (name.size() > kMostNameBytes ||
        static_cast<std::size_t>(std::ranges::count(name, '.')) >= kMostNameDepth) {
        value.reject(fmt::format("at most {} bytes long and {} levels deep", kMostNameBytes,
                                 kMostNameDepth));
    }
}

class Wiring {
public:
    Wiring(const ModelSpec& spec, const std::optional<Names>& fields,
           const std::vector<LayerType>& catalogue)
        : m_spec(spec), m_fields(fields), m_catalogue(catalogue) {}

    std::vector<GraphLayer> run() {
        if (m_spec.layers.empty() || m_spec.layers.size() > kMostLayers) {
            fail(m_spec.place, "a model has from 1 to {} layers, found {}", kMostLayers,
                 m_spec.layers.size());
        }
        for (const Value& table : m_spec.layers) {
            addName(table);
        }
        for (int index = 0; index < std::ssize(m_layers); ++index) {
            const Value& table = m_spec.layers[index];
            try {
                table.find("call") != nullptr ? wireCall(index, table) : wireLayer(index, table);
            } catch (const Error& error) {
                throw Error(error.place().in(m_layers[index].place.within), error.cause());
            }
        }
        return std::move(m_layers);
    }

private:
    bool isField(std::string_view name) const {
        return m_fields && std::ranges::find(*m_fields, name) != m_fields->end();
    }

    void addName(const Value& table) {
        const Value& value = table.at("name");
        checkLayerName(value);
        const std::string& name = value.asString();
        const int index = static_cast<int>(m_layers.size());
        m_layers.push_back(
            {.name = name, .place = table.place().in(fmt::format("layer \"{}\"", name))});
        for (std::string_view node = name; !node.empty(); node = parentName(node)) {
            const auto earlier = m_last.find(node);
            const bool wasLayer = earlier != m_last.end() && m_layers[earlier->second].name == node;
            if (wasLayer && node == name) {
                fail(value.place(), "there is already a layer \"{}\", on line {}", name,
                     m_layers[earlier->second].place.line);
            }
            if (wasLayer || (earlier != m_last.end() && node == name)) {
                fail(value.place(), "\"{}\" is both a layer and a submodel: rename one", node);
            }
            if (isField(node)) {
                fail(value.place(), "\"{}\" is both a field and a {}: rename one", node,
                     node == name ? "layer" : "submodel");
            }
            m_last[std::string(node)] = index;
        }
    }

    /// The index of the layer that gives a layer's or submodel's value, which must come earlier.
    int earlierLayer(const std::string& name, int before, const Place& place) const {
        const int last = m_last.find(name)->second;
        if (last < before) {
            return last;
        }
        if (m_layers[last].name == name) {
            fail(place, "\"{}\" must come earlier in the list of layers", name);
        }
        fail(place, R"("{}" stands for its last layer, "{}", which must come earlier)", name,
             m_layers[last].name);
    }

    Names earlierNames(int before) const {
        Names names;
        for (const auto& [name, last] : m_last) {
            if (last < before) {
                names.push_back(name);
            }
        }
        return names;
    }

    Names inputsOf(int index, const Value& table) const {
        const Value* given = table.find("input");
        if (given == nullptr) {
            if (index == 0) {
                fail(table.place(), "the first layer needs an \"input\"{}",
                     m_fields ? ", one of the fields " + listNames(*m_fields) : "");
            }
            return {m_layers[index - 1].name};
        }
        Names names = given->asNames();
        for (std::string& name : names) {
            if (m_last.contains(name)) {
                name = m_layers[earlierLayer(name, index, given->place())].name;
            } else if (m_fields && !isField(name)) {
                Names known = earlierNames(index);
                known.insert(known.end(), m_fields->begin(), m_fields->end());
                fail(given->place(), "the input \"{}\" is no field, layer or submodel{}", name,
                     didYouMean(name, known));
            }
        }
        return names;
    }

    void wireCall(int index, const Value& table) {
        table.allowKeys(experimentKeys("model.layers", {"", "call"}), "a call");
        GraphLayer& layer = m_layers[index];
        const Value& call = table.at("call");
        layer.type = "call";
        layer.calls = call.asString();
        if (!m_last.contains(layer.calls)) {
            fail(call.place(), "\"{}\" is no layer or submodel{}", layer.calls,
                 didYouMean(layer.calls, earlierNames(index)));
        }
        earlierLayer(layer.calls, index, call.place());
        const Names outer = outerInputs(m_layers, calledLayers(m_layers, layer.calls));
        if (!outer.empty() || table.find("input") != nullptr) {
            layer.inputs = inputsOf(index, table);
        }
        if (layer.inputs.size() != outer.size()) {
            fail(call.place(), "\"{}\" takes {} from outside{}, but the call gives {}", layer.calls,
                 outer.size() == 1 ? "1 input" : fmt::format("{} inputs", outer.size()),
                 outer.empty() ? "" : " (" + listNames(outer) + ")", layer.inputs.size());
        }
    }

    void wireLayer(int index, const Value& table) {
        Names keys = experimentKeys("model.layers", {"", "typed"});
        if (table.find("type") == nullptr) {
            fail(table.place(), R"(a layer needs a "type", or a "call")");
        }
        const LayerType& type = typeOf(table, m_catalogue);
        for (const Setting& setting : type.settings) {
            keys.push_back(setting.key);
        }
        table.allowKeys(keys, fmt::format("a layer of type {}", type.name));
        GraphLayer& layer = m_layers[index];
        layer.type = type.name;
        if (table.find("input") != nullptr || (type.leastInputs > 0)) {
            layer.inputs = inputsOf(index, table);
        }
        const auto count = std::ssize(layer.inputs);
        if (count < type.leastInputs || count > type.mostInputs) {
            const int bound = count < type.leastInputs ? type.leastInputs : type.mostInputs;
            const char* side = count < type.leastInputs ? "at least " : "at most ";
            fail(table.place(), "{} takes {}{} input{}, found {}", type.name,
                 type.leastInputs == type.mostInputs ? "" : side, bound, bound == 1 ? "" : "s",
                 count);
        }
    }

    const ModelSpec& m_spec;
    const std::optional<Names>& m_fields;
    const std::vector<LayerType>& m_catalogue;
    std::vector<GraphLayer> m_layers;
    std::map<std::string, int, std::less<>> m_last; ///< The last layer of each node of the tree.
};

} // namespace

const LayerType& typeOf(const Value& table, const std::vector<LayerType>& catalogue) {
    const Value& type = table.at("type");
    const auto found = std::ranges::find(catalogue, type.asString(), &LayerType::name);
    if (found == catalogue.end()) {
        Names names;
        for (const LayerType& known : catalogue) {
            names.push_back(known.name);
        }
        type.asChoice(names);
    }
    return *found;
}

std::vector<GraphLayer> wireLayers(const ModelSpec& spec, const std::optional<Names>& fields,
                                   const std::vector<LayerType>& catalogue) {
    return Wiring(spec, fields, catalogue).run();
}

std::vector<int> calledLayers(const std::vector<GraphLayer>& layers, std::string_view name) {
    std::vector<int> called;
    for (int index = 0; index < std::ssize(layers); ++index) {
        if (selects(name, layers[index].name)) {
            called.push_back(index);
        }
    }
    return called;
}

Names outerInputs(const std::vector<GraphLayer>& layers, const std::vector<int>& called) {
    std::set<std::string_view> seen;
    Names outer;
    for (const int index : called) {
        for (const std::string& input : layers[index].inputs) {
            if (seen.insert(input).second) {
                outer.push_back(input);
            }
        }
        seen.insert(layers[index].name);
    }
    return outer;
}

} // namespace thaw
