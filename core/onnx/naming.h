#pragma once

#include "core/onnx/net.h"

namespace thaw::importer {

/// The names in use. None is both a layer or a field and a submodel.
class NameTree {
public:
    bool isFree(const std::string& name) const;
    /// Takes `wanted`, or else the nearest name that is free.
    std::string take(std::string wanted);

private:
    std::set<std::string, std::less<>> m_leaves;
    std::set<std::string, std::less<>> m_branches;
    std::map<std::string, int> m_lastNumbers;
};

/// Names for a net's layers, fields and variables: the source's, wherever they can be kept.
struct Naming {
    std::vector<int> layers;          ///< In the order in which they run.
    std::map<int, std::string> names; ///< Of layers and inputs, by node.
    std::map<int, int> calls;         ///< The layer that a node runs once more.
    Value ties;
    SharedTensors weights;
    NameTree tree;

    Names lost;        ///< Layers with weights whose names in the source are not known.
    Names changed;     ///< `"old" to "new"`, for statistics that could not keep their names.
    Names overwritten; ///< Convolutions that an optimizer has given another's bias.
    Names bare;        ///< Parameters that may have been buffers.
    Names frozen;      ///< Variables of layers that are constants in the source.
    Names added;       ///< Constants that the weights hold, and the source's `state_dict` does not.
};

/// Expects a net that is laid out. Each named tensor of the source keeps its name: in its layer, or
/// else as a `parameter` to which the layer is tied. Throws if one cannot. With `optimized`, an
/// equal tensor in two modules is taken for an optimizer's doing, and not for a tie.
Naming nameLayers(Net& net, const std::vector<int>& inputs, bool optimized);

} // namespace thaw::importer
