#include "ui/editor/wizard/thumbnails.h"

#include "core/formats/array_file.h"
#include "core/formats/image.h"
#include "core/formats/npz.h"
#include "ui/editor/wizard/recipe.h"
#include "ui/kit/text.h"
#include "ui/panels/preview/preview_measures.h"
#include "ui/panels/preview/preview_sampler.h"

namespace thaw {

namespace {

using Pictures = std::vector<PictureContents::Picture>;

constexpr int kThumbnailSide = 160;
constexpr Index kMostArrayThumbnails = 48;

Pictures folderThumbnails(const DataOffer& offer, const Progress& progress) {
    Pictures pictures;
    // Only the first may fit, so every class should come early.
    const std::size_t count = offer.samples.size();
    const auto stride = static_cast<std::size_t>(spreadingStride(std::ssize(offer.samples)));
    for (std::size_t i = 0; i < count; ++i) {
        progress.report("Reading images", static_cast<double>(i) / static_cast<double>(count));
        const auto& [file, label] = offer.samples[i * stride % count];
        const Image read = readImage(file);
        std::vector<std::uint8_t> bytes = read.pixels;
        for (const float level : read.deep) {
            bytes.push_back(static_cast<std::uint8_t>(std::clamp(level, 0.0F, 255.0F)));
        }
        QImage image(bytes.data(), static_cast<int>(read.width), static_cast<int>(read.height),
                     read.width * read.channels,
                     read.channels == 1 ? QImage::Format_Grayscale8 : QImage::Format_RGB888);
        image = std::max(image.width(), image.height()) <= kThumbnailSide
                    ? image.copy()
                    : image.scaled(kThumbnailSide, kThumbnailSide, Qt::KeepAspectRatio,
                                   Qt::SmoothTransformation);
        pictures.push_back({image, qt(label), qt(label) + '\n' + qtPath(file.filename())});
    }
    return pictures;
}

/// The first examples. Only their bytes are read, unless the file is in Fortran's order.
Tensor firstExamples(const DataOffer::Item& item, const Progress& progress) {
    const auto source = item.key.empty() ? openBytes(item.file) : openNpzArray(item.file, item.key);
    ArrayHeader header = readArrayHeader(*source);
    const Index count = std::min(item.count, kMostArrayThumbnails);
    header.shape[0] = header.columnMajor ? header.shape[0] : count;
    const Array array = readElements(*source, header, progress);
    Tensor examples = Tensor::zeros(withBatch(count, item.shape));
    for (Index i = 0; i < examples.size(); ++i) {
        examples.values[i] = array.at(i);
    }
    return examples;
}

Pictures arrayThumbnails(const DataOffer& offer, const Progress& progress) {
    const Recipe recipe = suggestRecipe(offer);
    if (recipe.inputs.empty()) {
        return {};
    }
    const DataOffer::Item& input = offer.items[recipe.inputs[0]];
    PictureLayout layout;
    layout.shape = pictureOf(input, &layout.channelsLast);
    if (layout.shape.empty()) {
        return {};
    }
    const Tensor examples = firstExamples(input, progress);
    Pictures pictures = picturesOf(examples, layout, finiteRange(examples.values));
    if (recipe.classify) {
        const Tensor labels = firstExamples(offer.items[recipe.target], progress);
        for (std::size_t i = 0; i < pictures.size(); ++i) {
            pictures[i].caption = QString::number(qRound(labels.values[i]));
        }
    }
    return pictures;
}

} // namespace

PictureContents thumbnailsOf(const DataOffer& offer, const Progress& progress) {
    Pictures pictures = offer.kind == DataOffer::Kind::Arrays ? arrayThumbnails(offer, progress)
                                                              : folderThumbnails(offer, progress);
    return pictures.empty() ? PictureContents() : PictureContents{{{{}, std::move(pictures)}}};
}

} // namespace thaw
