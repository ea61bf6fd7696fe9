#pragma once

#include "core/base/names.h"
#include "core/base/shape.h"

#include <string>
#include <vector>

namespace thaw {

/// What a model is made of. It never changes during a run, and Status uses its indices.
struct Outline {
    struct Variable {
        std::string name;
        Shape shape;
        int layer = 0; ///< Its owner.
    };

    /// A variable under the name by which one layer knows it.
    struct Slot {
        std::string name; ///< Differs from the variable's own if it is tied.
        int variable = 0;
    };

    struct Layer {
        std::string name;
        std::string type;    ///< "call" for a call.
        std::string summary; ///< "Dense 129, relu"; "Calls D".
        Names inputs;        ///< Layers and fields; a submodel is given as its last layer.
        Shape shape;         ///< Of its output, batch axis included.
        std::vector<Slot> bindings;
        std::string calls;       ///< The layer or submodel that a call runs.
        bool switchable = false; ///< It takes the `gradient` command.
        int line = 0;
    };

    struct Loss {
        std::string name;
        std::string type;
        Names predictions; ///< Layers and fields.
        Names targets;     ///< Layers and fields; none if the target is a number.
        Names over;        ///< Of l1 and l2.
    };

    struct Objective {
        std::string name;
        std::vector<int> losses;
        std::string optimizer;
    };

    std::vector<Variable> variables;
    std::vector<Layer> layers; ///< In file order.
    std::vector<Loss> losses;
    std::vector<Objective> objectives;
    Names submodels; ///< The top-level nodes that own variables, in file order.
    Index batchSize = 0;
    Index examples = 0; ///< In an epoch.
};

} // namespace thaw
