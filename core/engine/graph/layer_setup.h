#pragma once

#include "core/base/value.h"
#include "core/engine/graph/layer_type.h"
#include "core/engine/graph/stage.h"
#include "core/engine/variables/registry.h"

#include <optional>

namespace thaw {

/// What a catalogue entry's `make` works with: it reads settings and input shapes here, declares
/// variables, and fills in the signature. It returns no layer if the output is its first input's
/// memory under another shape. Errors that it throws get the layer's place.
class LayerSetup {
public:
    /// No size or count in a layer's settings is above this.
    static constexpr Index kMostSize = Index{1} << 30;

    LayerSetup(const LayerType& type, const Value& table, std::string name,
               std::vector<Port> inputs, Index batchSize, int threads, Registry& registry);

    Signature signature;
    /// If it is set, the layer's passes get its output in place of input 0.
    std::optional<Stage> stage;

    const Value& table() const { return m_table; }
    const std::string& type() const { return m_table.at("type").asString(); }

    /// Settings, with the defaults of the catalogue's entry.
    bool has(std::string_view key) const { return m_table.find(key) != nullptr; }
    Value setting(std::string_view key) const { return m_type.setting(m_table, key); }
    /// Whether its type has that setting.
    bool takes(std::string_view key) const;
    Index count(std::string_view key, Index least = 1) const;
    double number(std::string_view key, double least = -kLargestFloat,
                  double most = kLargestFloat) const;
    /// False for a type that has no such setting.
    bool flag(std::string_view key) const;
    std::string choice(std::string_view key, const Names& choices) const;
    /// An axis other than the batch's of a value with `rank` axes; negative ones count from the
    /// end.
    std::size_t axis(std::string_view key, std::size_t rank) const;
    /// A list of positive sizes, or one.
    Shape sizes(std::string_view key) const;

    Index batchSize() const { return m_batchSize; }
    /// The most parts into which the engine will split work.
    int threads() const { return m_threads; }
    int inputCount() const { return static_cast<int>(m_inputs.size()); }
    const Port& port(int i = 0) const { return m_inputs[i]; }
    const Shape& input(int i = 0) const { return m_inputs[i].shape; }

    /// The shape of input 0, which must have from `least` to `most` axes. `axes` names them.
    const Shape& inputWithAxes(std::size_t least, std::size_t most, std::string_view axes) const;

    /// The output is batched if any input is.
    void setOutput(const Shape& shape);

    /// Asks for inputs, and promises an output, with the channels last in memory.
    void useChannelsLast() { m_channelsLast = true; }
    /// For a layer to which the order in memory is all the same: spares a conversion.
    void followLayout();
    /// Asks for inputs with the channels last, and promises an output in its plain order.
    void takeChannelsLastAsPlain() { m_channelsLast = m_plainOutput = true; }
    bool channelsLast() const { return m_channelsLast; }
    bool outputChannelsLast() const { return m_channelsLast && !m_plainOutput; }

    /// Whether that is the layer's `activation`. If so, applying it is now this layer's job.
    bool takeActivation(const char* name);
    bool tookActivation() const { return m_tookActivation; }

    /// `name` is within the layer; an empty one gives the layer's own name.
    const Variable& variable(std::string_view name, const Shape& shape, Initial initial);
    Variable& statistic(std::string_view name, const Shape& shape, Initial initial);

    /// Makes the variables that `names` select this layer's to read.
    void readVariables(const Value& names);

private:
    static constexpr double kLargestFloat = 3.4e38;

    std::string fullName(std::string_view name) const;

    const LayerType& m_type;
    const Value& m_table;
    std::string m_name;
    std::vector<Port> m_inputs;
    Index m_batchSize;
    int m_threads;
    Registry& m_registry;
    bool m_channelsLast = false;
    bool m_plainOutput = false;
    bool m_tookActivation = false;
};

/// The `make` of a layer whose constructor takes the setup, and maybe constants.
template <typename Made, auto... Constants>
std::unique_ptr<Layer> makeLayer(LayerSetup& setup) {
    return std::make_unique<Made>(setup, Constants...);
}

} // namespace thaw
