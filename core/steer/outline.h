#pragma once

#include "core/base/shape.h"
#include "core/steer/abilities.h"
#include "core/steer/name_tree.h"

#include <string>
#include <vector>

namespace thaw {

/// What a model is made of. Steering and Status use its indices. It never changes during a run,
/// except that a script names each of its losses when it first has it.
struct Outline {
    struct Variable {
        std::string name;
        Shape shape;
        int layer = 0; ///< Its owner.
        int submodel = 0;
        bool adapter = false;       ///< Of LoRA or the like.
        std::string whyUntrainable; ///< Such as "is quantised". Empty if it can train.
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
        std::string whyNoRateScale; ///< Empty if its variables may have rates of their own.
    };

    std::vector<Variable> variables;
    std::vector<Layer> layers; ///< In file order.
    std::vector<Loss> losses;
    std::vector<Objective> objectives;
    Names submodels; ///< The top-level nodes that own variables, in file order.
    Index batchSize = 0;
    Index examples = 0;    ///< In an epoch.
    std::string framework; ///< Of a script. Empty for Thaw's own engine.
    bool lossesFixed =
        false; ///< The script sums its losses by itself, so no command can change them.
    std::map<std::string, std::string> aliases; ///< Other names of nodes, and their own.
    NameTree names;

    Abilities abilities() const { return abilitiesIn(framework); }

    /// Works out `names`, `submodels` and each variable's layer and submodel from the rest.
    void index();

    /// These throw with the nearest spelling.
    int lossNamed(const std::string& name) const;
    int objectiveNamed(const std::string& name) const;

    /// What `enable` and `disable` call an objective, whose name a loss may have too.
    std::string switchOf(std::size_t objective) const;

    /// Each variable's own.
    Names namesOf(const VariableSet& some) const;
};

template <typename Items>
Names namesIn(const Items& items) {
    Names names;
    for (const auto& item : items) {
        names.push_back(item.name);
    }
    return names;
}

} // namespace thaw
