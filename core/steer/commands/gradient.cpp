#include "core/steer/catalogue.h"

namespace thaw {

namespace {

constexpr const char* kThrough = "straight_through";

void setGradients(Steering& steering, const Outline& outline, const Command& command) {
    for (const auto& [name, word] : command.argument().asTable()) {
        const auto found = std::ranges::find(outline.layers, name, &Outline::Layer::name);
        if (found == outline.layers.end() || !found->switchable) {
            std::vector<Outline::Layer> switchable = outline.layers;
            std::erase_if(switchable,
                          [](const Outline::Layer& layer) { return !layer.switchable; });
            fail({}, "\"{}\" is no argmax or round layer{}", name,
                 didYouMean(name, namesIn(switchable)));
        }
        steering.straightThrough[found - outline.layers.begin()] = word.asString() == kThrough;
    }
}

std::string describeGradients(const Command& command, Tense tense) {
    Names parts;
    for (const auto& [layer, word] : command.argument().asTable()) {
        parts.push_back(layer +
                        (word.asString() == kThrough ? " straight-through" : " pass no gradient"));
    }
    return verb(tense, "Make", "Made") + namesInWords(parts);
}

void leadGradients(const Steering& from, const Steering& to, const Outline& outline,
                   std::vector<Command>& commands) {
    for (std::size_t i = 0; i < outline.layers.size(); ++i) {
        if (from.straightThrough[i] != to.straightThrough[i]) {
            commands.emplace_back(
                "gradient",
                Value::Table{{outline.layers[i].name, to.straightThrough[i] ? kThrough : "none"}});
        }
    }
}

} // namespace

CommandType gradientCommand() {
    return {
        .key = "gradient",
        .takes = CommandType::Takes::WordByName,
        .among = CommandType::Among::Switchables,
        .marker = "Gradient {}",
        .help =
            R"(Sets that key of an `argmax` or `round` layer: `{ layer = "straight_through" }`)",
        .words = {{kThrough, "Use a straight-through gradient"}, {"none", "Use no gradient"}},
        .needsEngine = true,
        .apply = setGradients,
        .describe = describeGradients,
        .lead = leadGradients};
}

} // namespace thaw
