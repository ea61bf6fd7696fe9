#include "core/data/account.h"
#include "core/data/folder_files.h"
#include "core/data/image_files.h"
#include "core/data/seen_examples.h"
#include "core/data/sources.h"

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

struct ImageTraits {
    bool deep = false;
    bool several = false;
};

/// Stops once it meets an image that is too deep for the array's storage.
void readPixelsInto(Source& source, std::vector<ImageTraits>& traits, const FolderFiles& found,
                    bool resized, const std::string& task, const SourceContext& context) {
    Array& array = source.array;
    const Shape shape = exampleShape(array.shape);
    const auto each = static_cast<std::size_t>(elementCount(shape));
    std::atomic<bool> tooDeep = false;
    forEachFile(traits.size(), context.threads, task, context.progress, [&](std::size_t i) {
        if (tooDeep) {
            return;
        }
        const Image image = readImage(found.files[i]);
        traits[i] = {!image.deep.empty(), image.several};
        noteImage(source.files[i], image);
        if (!resized) {
            requireSize(image, exampleShape(shape), found.files[i]);
        }
        if (array.storage == Array::Storage::Float) {
            resizeImage(image, shape, array.floats.data() + i * each);
        } else if (image.deep.empty()) {
            resizeImage(image, shape, array.bytes.data() + i * each);
        } else {
            tooDeep = true;
        }
    });
}

void tellOfImages(Source& source, const std::vector<ImageTraits>& traits) {
    Names several;
    for (std::size_t i = 0; i < traits.size(); ++i) {
        if (traits[i].several) {
            several.push_back(source.files[i].shown);
        }
    }
    if (const Index deep = std::ranges::count(traits, true, &ImageTraits::deep); deep > 0) {
        source.remarks.push_back(
            {fmt::format("read {} with more than 8 bits a channel", countOfThings(deep, "file"))});
    }
    tellOfFurtherPictures(source, several);
}

} // namespace

std::optional<Shape> sizeAskedFor(const Value& keys, const Shape& trained) {
    if (const Value* given = keys.find("size")) {
        const Shape size = given->asIntegers(1, kLongestImageSide);
        if (size.empty() || size.size() > 2) {
            given->reject("[height, width]");
        }
        return Shape{size.front(), size.back()};
    }
    return trained.empty() ? std::nullopt : std::optional(trained);
}

Shape sizeOfImage(const Image& image) {
    return {image.height, image.width};
}

void noteImage(Source::File& file, const Image& image) {
    file.size = sizeOfImage(image);
    file.fingerprint = fingerprintOf(image.deep.empty() ? std::as_bytes(std::span(image.pixels))
                                                        : std::as_bytes(std::span(image.deep)));
}

void requireSize(const Image& image, const Shape& first, const std::filesystem::path& file) {
    if (sizeOfImage(image) != first) {
        fail({file.string()},
             "is {} and the first image is {}; give the field a size = [height, width]",
             shapeText(sizeOfImage(image)), shapeText(first));
    }
}

void tellOfFurtherPictures(Source& source, const Names& files) {
    if (!files.empty()) {
        source.remarks.push_back(
            {fmt::format("left out all but the first page or frame of {}: {}",
                         countOfThings(std::ssize(files), "file"), listNames(files, 4)),
             true});
    }
}

Source readImages(const Value& keys, const SourceContext& context) {
    const std::filesystem::path folder = keys.at("images").asString();
    const FolderFiles found = listImages(folder, context.progress);
    const bool trained = context.training != nullptr && !context.training->picture.empty();
    const std::optional<Shape> size =
        sizeAskedFor(keys, trained ? exampleShape(context.training->picture) : Shape());
    const Shape shape = withBatch(channelsFor(keys, found, context),
                                  size ? *size : sizeOfImage(readImage(found.files.front())));
    Source source = found.source(folder, "images");
    source.kind = FieldInfo::Kind::Image;
    std::vector<ImageTraits> traits(found.files.size());
    for (const Array::Storage storage : {Array::Storage::Byte, Array::Storage::Float}) {
        source.array = {};
        source.array =
            Array::zeros(withBatch(std::ssize(found.files), shape), storage, source.place);
        readPixelsInto(source, traits, found, size.has_value(), readingTask(folder), context);
        if (std::ranges::none_of(traits, &ImageTraits::deep)) {
            break;
        }
    }
    source.labels = labelsOfSubfolders(folder, found);
    tellOfImages(source, traits);
    return source;
}

} // namespace thaw
