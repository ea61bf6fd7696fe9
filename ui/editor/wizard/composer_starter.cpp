#include "ui/editor/wizard/composer.h"

#include <algorithm>

namespace thaw {

void Composer::addFlatInputs() {
    Names columns;
    Names parts;
    for (const std::size_t index : m_recipe.inputs) {
        const DataOffer::Item& input = item(index);
        if (isTable() && input.numeric) {
            columns.push_back(input.name);
            continue;
        }
        const std::string field =
            freeName(isTable() || !input.key.empty()           ? input.name
                     : m_offer.kind == DataOffer::Kind::Images ? "image"
                                                               : input.file.stem().string());
        parts.push_back(isTable() || input.shape.size() > 1 ? "prepare." + field : field);
        m_next = {field};
        if (isTable()) {
            addField(field, input, sourceOf(input).asTable());
            m_train.back().second.set("labels", input.name);
            addLayer(
                parts.back(), "embedding",
                {{"count", input.classes}, {"units", std::clamp<Index>(input.classes / 2, 2, 16)}});
            continue;
        }
        addArrayField(field, input, input.shape.empty() ? Shape{1} : starterShape(input));
        if (input.shape.size() > 1) {
            addLayer(parts.back(), "flatten");
        }
    }
    if (!columns.empty()) {
        parts.push_back(freeName("features"));
        addColumnsField(parts.back(), columns);
    }
    m_next = parts;
    if (parts.size() > 1) {
        addLayer(freeName("joined"), "concat");
    }
}

Shape Composer::starterShape(const DataOffer::Item& input) const {
    Shape shape = input.shape;
    if (m_offer.kind == DataOffer::Kind::Images) {
        const Index longest = std::max({shape[1], shape[2], kLargestStarterSide});
        shape[1] = std::max<Index>(1, shape[1] * kLargestStarterSide / longest);
        shape[2] = std::max<Index>(1, shape[2] * kLargestStarterSide / longest);
    }
    return shape;
}

void Composer::addConvolutions() {
    const DataOffer::Item& input = item(m_recipe.inputs[0]);
    bool channelsLast = false;
    Shape picture = pictureOf(input, &channelsLast);
    picture = m_offer.kind == DataOffer::Kind::Images ? starterShape(input) : picture;
    m_next = {freeName("image")};
    addArrayField(m_next[0], input, channelsLast ? input.shape : picture);
    if (channelsLast) {
        addLayer("prepare", "transpose", {{"axes", Shape{0, 3, 1, 2}}});
    }
    Index side = std::min(picture[1], picture[2]);
    for (int block = 1; block == 1 || (side > 8 && block <= 4); ++block, side /= 2) {
        const std::string name = fmt::format("block{}.", block);
        addLayer(name + "conv", "conv2d",
                 {{"channels", 8 << block}, {"kernel", 3}, {"padding", 1}, {"bias", false}});
        addLayer(name + "norm", "batch_norm", {{"activation", "relu"}});
        if (side >= 2) {
            addLayer(name + "pool", "max_pool2d", {{"kernel", 2}});
        }
    }
    addLayer("head.flat", "flatten");
    addLayer("head.hidden", "dense", {{"units", 64}, {"activation", "relu"}});
}

Value Composer::starterModel() {
    m_taken = {"prepare", "body", "head"};
    if (m_recipe.model == Starter::Convolutional) {
        addConvolutions();
    } else if (m_recipe.model == Starter::Recurrent) {
        m_next = {freeName("sequence")};
        addArrayField(m_next[0], item(m_recipe.inputs[0]), item(m_recipe.inputs[0]).shape);
        addLayer("body.rnn", "gru", {{"units", 64}, {"output", "last"}});
        addLayer("body.hidden", "dense", {{"units", 64}, {"activation", "relu"}});
    } else {
        addFlatInputs();
        const Shape widths = m_recipe.model == Starter::Small   ? Shape{64, 32}
                             : m_recipe.model == Starter::Large ? Shape{256, 256, 128}
                                                                : Shape();
        for (std::size_t i = 0; i < widths.size(); ++i) {
            addLayer(fmt::format("body.layer{}", i + 1), "dense",
                     {{"units", widths[i]}, {"activation", "relu"}});
        }
    }
    addLayer(m_recipe.model == Starter::Convolutional ? "head.out" : "head", "dense",
             {{"units", outputWidth(m_offer, m_recipe)}});
    m_prediction = "head";
    addTarget(true);
    return {};
}

} // namespace thaw
