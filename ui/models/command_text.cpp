#include "ui/models/command_text.h"

#include "ui/kit/text.h"

namespace thaw {
namespace {

struct OrderWords {
    static QString listed(const Names& names) {
        return names == Names{"*"} ? "everything" : qt(listNames(names));
    }

    static QString assigned(const std::map<std::string, double>& numbers) {
        QStringList parts;
        for (const auto& [name, number] : numbers) {
            parts << listed({name}) + " to " + exactText(number);
        }
        return parts.join(", ");
    }

    QString operator()(const command::Freeze& it) const { return "Freeze " + listed(it.names); }
    QString operator()(const command::Unfreeze& it) const { return "Unfreeze " + listed(it.names); }
    QString operator()(const command::Enable& it) const { return "Switch on " + listed(it.names); }

    QString operator()(const command::Disable& it) const {
        return "Switch off " + listed(it.names);
    }

    QString operator()(const command::TrainOnly& it) const {
        return "Train only " + listed(it.names);
    }

    QString operator()(const command::Rotate& it) const {
        return it.members.empty()
                   ? "End the rotation"
                   : "Rotate " + membersText(it.members) + " every " + countText(it.every, "step");
    }

    QString operator()(const command::LossWeight& it) const {
        return "Set the weight of " + assigned(it.weights);
    }

    QString operator()(const command::LearningRate& it) const {
        return "Set the learning rate " +
               qt(it.objective.empty() ? "" : "of " + it.objective + ' ') + "to " +
               exactText(it.rate);
    }

    QString operator()(const command::Trains& it) const {
        return "Let " + qt(it.objective.empty() ? "every objective" : it.objective) + " train " +
               (it.names.empty() ? "nothing" : listed(it.names));
    }

    QString operator()(const command::Gradient& it) const {
        QStringList parts;
        for (const auto& [layer, through] : it.straightThrough) {
            parts << qt(layer) + (through ? " to straight-through" : " to none");
        }
        return "Set the gradient of " + parts.join(", ");
    }

    QString operator()(const command::RateScale& it) const {
        return "Set the rate scale of " + assigned(it.factors);
    }

    QString operator()(const command::ResetOptimizer& it) const {
        return "Reset the optimizer of " + listed(it.names);
    }
};

} // namespace

QString membersText(const std::vector<Names>& members) {
    QStringList turns;
    for (const Names& member : members) {
        turns << qtList(member).join(" + ");
    }
    return turns.join(", ");
}

QString orderText(const Command& command) {
    return std::visit(OrderWords{}, command);
}

} // namespace thaw
