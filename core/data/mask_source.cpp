#include "core/data/folder_files.h"
#include "core/data/image_files.h"
#include "core/data/sources.h"
#include "core/formats/cell_text.h"
#include "core/formats/image.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace thaw {

namespace {

constexpr std::size_t kMostMaskClasses = 256;
constexpr double kGreyStep = 0x010101;

/// Orders colours by red, then green, then blue. A grey counts as the colour that it is.
template <typename Number>
double levelOf(const Number* pixel, Index channels) {
    return channels == 1 ? pixel[0] * kGreyStep : pixel[0] * 65536.0 + pixel[1] * 256.0 + pixel[2];
}

std::string nameOfLevel(double level) {
    const double grey = level / kGreyStep;
    if (level == std::floor(level) && grey != std::floor(grey)) {
        return fmt::format("#{:06x}", static_cast<std::int64_t>(level));
    }
    return fmt::format("grey {:.4g}", grey);
}

/// What one file holds. Its pixels are places in `kinds` until all files have been seen.
struct MaskKinds {
    std::vector<std::pair<double, int>> kinds; ///< A level, and its place in the palette or -1.
    bool several = false;
    bool deep = false;

    /// A kind's place in the palette, or else its grey as the file stores it, or else -1.
    Index valueOf(std::pair<double, int> kind) const {
        const double grey = kind.first / kGreyStep;
        return kind.second >= 0           ? kind.second
               : deep                     ? std::llround(grey * 257)
               : grey == std::floor(grey) ? std::llround(grey)
                                          : -1;
    }

    bool isVoid(std::pair<double, int> kind, const Names& ignored) const {
        return std::ranges::count(ignored, std::to_string(valueOf(kind))) > 0 ||
               std::ranges::count(ignored, fmt::format("#{:06x}", std::llround(kind.first))) > 0;
    }
};

Names ignoredByKey(const Value& key) {
    Names ignored;
    for (const Value& item : key.isArray() ? key.asArray() : Value::Array{key}) {
        const std::string colour = item.isString() ? caseFoldedText(item.asString()) : "";
        if (item.isString() &&
            (colour.size() != 7 || colour[0] != '#' ||
             colour.find_first_not_of("0123456789abcdef", 1) != std::string::npos)) {
            item.reject(R"(a list of pixels' values or colours, such as [255] or ["#e0e0c0"])");
        }
        ignored.push_back(item.isString() ? colour : std::to_string(item.asInteger(0, 65535)));
    }
    return ignored;
}

/// 255 is void beside 0, 1 and so on, of which some may be missing. Beside 0 alone, or greys that
/// are spread out to be seen, it is a class.
bool countsUpToVoid(const std::vector<MaskKinds>& masks) {
    std::set<Index> values;
    bool indexed = true;
    for (const MaskKinds& mask : masks) {
        for (const std::pair<double, int>& kind : mask.kinds) {
            values.insert(mask.valueOf(kind));
            indexed = indexed && kind.second >= 0;
        }
    }
    values.erase(255);
    const Index highest = values.empty() || values.contains(-1) ? 0 : *values.rbegin();
    return highest > 0 && highest != 254 &&
           (indexed || highest < std::max<Index>(32, 2 * std::ssize(values)));
}

MaskKinds readMask(const Image& image, const Shape& size, const Place& place, std::uint8_t* out) {
    if (image.lossy) {
        fail(place, "is compressed with loss, which blurs a mask's classes; save masks as PNG");
    }
    const auto kindAt = [&](Index pixel) {
        const Index at = pixel * image.channels;
        return std::pair(image.deep.empty() ? levelOf(image.pixels.data() + at, image.channels)
                                            : levelOf(image.deep.data() + at, image.channels),
                         image.indices.empty() ? -1 : int{image.indices.begin()[pixel]});
    };
    MaskKinds found{.several = image.several, .deep = !image.deep.empty()};
    std::map<std::pair<double, int>, std::size_t> placeOf;
    // At full size, so that the classes' numbers do not depend on `size`.
    for (Index pixel = 0; pixel < image.height * image.width; ++pixel) {
        const std::pair kind = kindAt(pixel);
        if ((pixel == 0 || kind != kindAt(pixel - 1)) &&
            placeOf.emplace(kind, placeOf.size()).second) {
            found.kinds.push_back(kind);
        }
        if (placeOf.size() > kMostMaskClasses) {
            fail(place, "has more than {} colours, so it is no mask", kMostMaskClasses);
        }
    }
    for (Index y = 0; y < size[0]; ++y) {
        const Index row = (2 * y + 1) * image.height / (2 * size[0]);
        for (Index x = 0; x < size[1]; ++x) {
            const Index column = (2 * x + 1) * image.width / (2 * size[1]);
            *out++ = static_cast<std::uint8_t>(placeOf.at(kindAt(row * image.width + column)));
        }
    }
    return found;
}

void learnMaskClasses(Source& source, const std::vector<MaskKinds>& masks) {
    const bool indexed =
        std::ranges::all_of(masks, [](const MaskKinds& mask) { return mask.kinds[0].second >= 0; });
    for (const MaskKinds& mask : masks) {
        for (const auto& [level, index] : mask.kinds) {
            if (mask.isVoid({level, index}, source.ignored)) {
                continue;
            }
            while (indexed && std::ssize(source.classNames) <= index) {
                source.classNames.push_back(std::to_string(source.classNames.size()));
            }
            const auto at = std::ranges::lower_bound(source.levels, level);
            if (!indexed && (at == source.levels.end() || *at != level)) {
                source.levels.insert(at, level);
            }
        }
        if (source.levels.size() > kMostMaskClasses) {
            fail(source.place, "its masks have more than {} colours, which is the limit",
                 kMostMaskClasses);
        }
    }
    std::ranges::transform(source.levels, std::back_inserter(source.classNames), nameOfLevel);
    if (source.classNames.empty()) {
        fail(source.place, "every pixel of its masks is void");
    }
}

int classOfKind(const Source& source, std::pair<double, int> kind, const Place& place) {
    const auto level = std::ranges::find(source.levels, kind.first);
    if (source.levels.empty() && kind.second < 0) {
        fail(place, "has no palette, and the training masks' classes are places in theirs");
    }
    if (!source.levels.empty() && level == source.levels.end()) {
        fail(place, "has the colour {}, which is not in the training masks",
             nameOfLevel(kind.first));
    }
    return source.levels.empty() ? kind.second : static_cast<int>(level - source.levels.begin());
}

/// Turns each pixel from a place among its mask's kinds into that kind's class.
void numberPixels(Array& array, const std::vector<std::vector<int>>& classes) {
    bool anyVoid = false;
    int highest = 0;
    for (const std::vector<int>& own : classes) {
        anyVoid = anyVoid || std::ranges::min(own) < 0;
        highest = std::max(highest, std::ranges::max(own));
    }
    const bool wide = anyVoid && highest > std::numeric_limits<std::int8_t>::max();
    array.floats.resize(wide ? array.bytes.size() : 0);
    const std::size_t each = array.bytes.size() / classes.size();
    for (std::size_t mask = 0; mask < classes.size(); ++mask) {
        for (std::size_t i = mask * each; i < (mask + 1) * each; ++i) {
            const int number = classes[mask][array.bytes[i]];
            wide ? void(array.floats[i] = static_cast<float>(number))
                 : void(array.bytes[i] = static_cast<std::uint8_t>(number));
        }
    }
    if (wide) {
        array.bytes = std::vector<std::uint8_t>();
    }
    using enum Array::Storage;
    array.storage = wide ? Float : anyVoid ? SignedByte : Byte;
}

} // namespace

Source readMasks(const Value& keys, const SourceContext& context) {
    const std::filesystem::path folder = keys.at("masks").asString();
    const FolderFiles found = listImages(folder, context.progress);
    const bool trained = context.training != nullptr && context.training->shape.size() == 2;
    const std::optional<Shape> asked =
        sizeAskedFor(keys, trained ? context.training->shape : Shape());
    const Shape size = asked ? *asked : sizeOfImage(readImage(found.files.front()));
    Source source = found.source(folder, "images");
    source.kind = FieldInfo::Kind::Classes;
    source.array =
        Array::zeros(withBatch(std::ssize(found.files), size), Array::Storage::Byte, source.place);
    const auto each = static_cast<std::size_t>(elementCount(size));
    std::vector<MaskKinds> masks(found.files.size());
    forEachFile(masks.size(), context.threads, readingTask(folder), context.progress,
                [&](std::size_t i) {
                    const Image image = readImage(found.files[i]);
                    noteImage(source.files[i], image);
                    if (!asked) {
                        requireSize(image, size, found.files[i]);
                    }
                    masks[i] = readMask(image, size, {found.files[i].string()},
                                        source.array.bytes.data() + i * each);
                });
    const bool known = context.training != nullptr && !context.training->classNames.empty();
    const Value* ignore = keys.find("ignore");
    source.ignored = ignore != nullptr       ? ignoredByKey(*ignore)
                     : known                 ? context.training->ignored
                     : countsUpToVoid(masks) ? Names{"255"}
                                             : Names();
    if (known) {
        source.levels = context.training->levels;
        source.classNames = context.training->classNames;
    } else {
        learnMaskClasses(source, masks);
    }
    Names several;
    std::vector<std::vector<int>> classes(masks.size());
    for (std::size_t i = 0; i < masks.size(); ++i) {
        for (const std::pair<double, int>& kind : masks[i].kinds) {
            classes[i].push_back(masks[i].isVoid(kind, source.ignored)
                                     ? static_cast<int>(kVoidClass)
                                     : classOfKind(source, kind, {found.files[i].string()}));
        }
        if (masks[i].several) {
            several.push_back(source.files[i].shown);
        }
    }
    numberPixels(source.array, classes);
    tellOfFurtherPictures(source, several);
    return source;
}

} // namespace thaw
