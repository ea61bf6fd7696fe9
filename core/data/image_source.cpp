#include "core/data/folder_files.h"
#include "core/data/sources.h"
#include "core/formats/image.h"

#include <algorithm>
#include <atomic>

namespace thaw {

namespace {

constexpr Index kLongestImageSide = 16384;

Index channelsFor(const Value& keys, const FolderFiles& folder, const SourceContext& context) {
    if (const Value* given = keys.find("channels")) {
        if (given->asInteger() != 1 && given->asInteger() != 3) {
            given->reject("1 for grey or 3 for colour");
        }
        return given->asInteger();
    }
    if (context.training != nullptr && !context.training->picture.empty()) {
        return context.training->picture[0];
    }
    std::atomic<bool> colour = false;
    forEachFile(folder.files.size(), context.threads, "Looking at the images", context.progress,
                [&](std::size_t i) {
                    if (!colour && isColourImage(folder.files[i])) {
                        colour = true;
                    }
                });
    return colour ? 3 : 1;
}

/// Height and width, unless the images are to keep their own.
std::optional<Shape> sizeFor(const Value& keys, const SourceContext& context) {
    if (const Value* given = keys.find("size")) {
        const Shape size = given->asIntegers(1, kLongestImageSide);
        if (size.empty() || size.size() > 2) {
            given->reject("[height, width]");
        }
        return Shape{size.front(), size.back()};
    }
    if (context.training != nullptr && !context.training->picture.empty()) {
        return exampleShape(context.training->picture);
    }
    return std::nullopt;
}

} // namespace

Source readImages(const Value& keys, const SourceContext& context) {
    const std::filesystem::path folder = keys.at("images").asString();
    const Place place{folder.string()};
    const FolderFiles found = listImages(folder, context.progress);
    const std::optional<Shape> size = sizeFor(keys, context);
    const auto sizeOf = [](const Image& image) { return Shape{image.height, image.width}; };
    const Shape shape = withBatch(channelsFor(keys, found, context),
                                  size ? *size : sizeOf(readImage(found.files.front())));
    Source source{
        Array::zeros(withBatch(std::ssize(found.files), shape), Array::Storage::Byte, place), place,
        FieldInfo::Kind::Image};
    const auto each = static_cast<std::size_t>(elementCount(shape));
    forEachFile(
        found.files.size(), context.threads, readingTask(folder), context.progress,
        [&](std::size_t i) {
            const Image image = readImage(found.files[i]);
            if (!size && sizeOf(image) != exampleShape(shape)) {
                fail({found.files[i].string()},
                     "is {} and the first image is {}; give the field a size = [height, width]",
                     shapeText(sizeOf(image)), shapeText(exampleShape(shape)));
            }
            resizeImage(image, shape, source.array.bytes.data() + i * each);
        });
    source.labels = labelsOfSubfolders(folder, found);
    source.notes = found.notes("PNG and JPEG images");
    return source;
}

} // namespace thaw
