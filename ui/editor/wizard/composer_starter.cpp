#include "ui/editor/wizard/composer.h"

#include <algorithm>

namespace thaw {

void Composer::addFlatInputs() {
    Names columns;
    Names parts;
    for (const std::size_t index : m_recipe.inputs) {
        const DataOffer::Item& input = item(index);
        if (isTable()) {
            columns.push_back(input.name);
            continue;
        }
        const std::string field = freeName(input.form != Form::Numbers || !input.key.empty()
                                               ? input.name
                                               : input.file.stem().string());
        parts.push_back(input.shape.size() > 1 ? "prepare." + field : field);
        m_next = {field};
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
    if (input.form == Form::Images) {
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
    picture = input.form == Form::Images ? starterShape(input) : picture;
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

void Composer::addSoundClassifier() {
    const DataOffer::Item& input = item(m_recipe.inputs[0]);
    m_next = {freeName("sound")};
    addArrayField(m_next[0], input, input.shape);
    addLayer("prepare.spectrum", "spectrogram", {{"window", 256}, {"hop", 128}});
    if (m_recipe.model == Starter::Recurrent) {
        addLayer("body.rnn", "gru", {{"units", 64}, {"output", "last"}});
        return;
    }
    addLayer("prepare.turn", "transpose", {{"axes", Shape{0, 2, 1}}});
    for (const std::string block : {"block1.", "block2."}) {
        addLayer(block + "conv", "conv1d",
                 {{"channels", 64}, {"kernel", 5}, {"stride", 2}, {"padding", 2}, {"bias", false}});
        addLayer(block + "norm", "batch_norm", {{"activation", "relu"}});
    }
    addLayer("head.pool", "global_avg_pool");
}

Shape Composer::addUNet() {
    const DataOffer::Item& input = item(m_recipe.inputs[0]);
    Shape shape = starterShape(input);
    // It is halved twice.
    shape = {shape[0], roundUp(shape[1], 4), roundUp(shape[2], 4)};
    m_next = {freeName("image")};
    addArrayField(m_next[0], input, shape);
    const auto addBlock = [&](const std::string& block, Index channels) {
        addLayer(block + ".conv", "conv2d",
                 {{"channels", channels}, {"kernel", 3}, {"padding", 1}, {"bias", false}});
        addLayer(block + ".norm", "batch_norm", {{"activation", "relu"}});
    };
    addBlock("down1", 16);
    addLayer("down2.pool", "max_pool2d", {{"kernel", 2}});
    addBlock("down2", 32);
    addLayer("middle.pool", "max_pool2d", {{"kernel", 2}});
    addBlock("middle", 64);
    for (const int level : {2, 1}) {
        const std::string block = fmt::format("up{}", level);
        addLayer(block + ".grow", "conv_transpose2d",
                 {{"channels", 16 * level}, {"kernel", 2}, {"stride", 2}});
        m_next = {block + ".grow", fmt::format("down{}", level)};
        addLayer(block + ".join", "concat", {{"axis", 1}});
        addBlock(block, Index{16} * level);
    }
    shape[0] = m_recipe.classify ? target().classes : target().shape[0];
    addLayer("head", "conv2d", {{"channels", shape[0]}, {"kernel", 1}});
    return shape;
}

Shape Composer::addMasking() {
    const DataOffer::Item& input = item(m_recipe.inputs[0]);
    const std::string field = freeName("sound");
    const Entries frames{{"window", 256}, {"hop", 128}};
    m_next = {field};
    addArrayField(field, input, input.shape);
    addLayer("prepare", "spectrogram", frames);
    addLayer("body", "gru", {{"units", 128}});
    addLayer("head.mask", "dense", {{"units", 129}, {"activation", "sigmoid"}});
    m_next = {field, "head.mask"};
    addLayer("head.out", "spectral_mask", frames);
    return input.shape;
}

Value Composer::starterModel() {
    m_taken = {"prepare", "body", "head"};
    m_prediction = "head";
    if (m_recipe.model == Starter::UNet || m_recipe.model == Starter::Masking) {
        addTarget(false, m_recipe.model == Starter::UNet ? addUNet() : addMasking());
        return {};
    }
    if (item(m_recipe.inputs[0]).form == Form::Sound) {
        addSoundClassifier();
    } else if (m_recipe.model == Starter::Convolutional) {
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
    addTarget(true);
    return {};
}

} // namespace thaw
