#include "core/data/augmentation.h"

#include "core/data/field.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace thaw {

namespace {

Augmentation augmentationFrom(const Value& keys, const Field& field) {
    keys.allowKeys({"flip", "shift", "rotate", "zoom", "brightness"}, "\"augment\"");
    if (field.info.kind != FieldInfo::Kind::Image) {
        fail(field.place(), "\"augment\" is for images, and its examples have the shape {}",
             shapeText(field.info.shape));
    }
    const auto number = [&](const char* key, double most) {
        return keys.find(key) != nullptr ? keys.at(key).asNumber(0, most) : 0;
    };
    const Value* flip = keys.find("flip");
    const Value* shift = keys.find("shift");
    const Shape size = exampleShape(field.info.picture);
    return {
        {flip != nullptr && flip->asBool(),
         static_cast<double>(shift != nullptr ? shift->asInteger(0, std::ranges::max(size)) : 0),
         number("rotate", 180), number("zoom", 0.9), size},
        number("brightness", 1)};
}

/// Channels, height and width, if the field is an image, a mask, or an array as large as `size`.
Shape movablePicture(const Field& field, const Shape& size) {
    if (field.info.kind == FieldInfo::Kind::Image) {
        return field.info.picture;
    }
    const Shape shape = exampleShape(field.train.source->array.shape);
    const bool fits = shape.size() >= 2 && (field.keys.find("masks") != nullptr ||
                                            std::equal(size.begin(), size.end(), shape.end() - 2));
    return fits ? Shape{elementCount(shape, 0, shape.size() - 2), shape.end()[-2], shape.back()}
                : Shape();
}

/// Where a pixel of the result lies in the stored image.
struct PixelMap {
    float x = 0; ///< Of the first pixel.
    float y = 0;
    float xAcross = 1; ///< What a step to the right adds to each.
    float yAcross = 0;
    float xDown = 0;
    float yDown = 1;
};

PixelMap drawMovement(const Augmentation::Movement& most, const Shape& picture,
                      const Random& random) {
    const auto either = [&](std::uint64_t i) { return 2.0 * random.uniform(i) - 1; };
    const auto shift = [&](std::uint64_t i) {
        return static_cast<double>(
                   random.below(i, 2 * static_cast<std::uint64_t>(most.shift) + 1)) -
               most.shift;
    };
    const double flip = most.flip && either(0) < 0 ? -1 : 1;
    const double angle = either(1) * most.rotate * std::numbers::pi / 180;
    const double cosine = std::cos(angle) / (1 + either(2) * most.zoom);
    const double sine = std::sin(angle) / (1 + either(2) * most.zoom);
    // A partner of another size moves by the same share of its sides.
    const double wider = static_cast<double>(picture[2]) / static_cast<double>(most.size[1]);
    const double taller = static_cast<double>(picture[1]) / static_cast<double>(most.size[0]);
    const double middleX = static_cast<double>(picture[2] - 1) / 2;
    const double middleY = static_cast<double>(picture[1] - 1) / 2;
    const double x = -middleX - shift(3) * wider;
    const double y = -middleY - shift(4) * taller;
    const std::array steps{flip * cosine, -sine * taller / wider, flip * sine * wider / taller,
                           cosine};
    return {static_cast<float>(middleX + x * steps[0] + y * steps[2]),
            static_cast<float>(middleY + x * steps[1] + y * steps[3]),
            static_cast<float>(steps[0]),
            static_cast<float>(steps[1]),
            static_cast<float>(steps[2]),
            static_cast<float>(steps[3])};
}

/// What comes from outside the image is 0.
template <bool Blend, typename Stored>
void moveImage(const Stored* image, const Field& field, const PixelMap& map, float* out) {
    const Shape& picture = field.augmentation->picture;
    const auto height = static_cast<int>(picture[1]);
    const auto width = static_cast<int>(picture[2]);
    const Index channels = picture[0];
    const Index pixelStep = field.info.channelsLast ? channels : 1;
    const Index channelStep = field.info.channelsLast ? 1 : picture[1] * picture[2];
    for (int row = 0; row < height; ++row) {
        // One is added, so that cutting off the fraction rounds down from -1 on.
        const float startX = map.x + static_cast<float>(row) * map.xDown + (Blend ? 1 : 1.5F);
        const float startY = map.y + static_cast<float>(row) * map.yDown + (Blend ? 1 : 1.5F);
        for (int column = 0; column < width; ++column, out += pixelStep) {
            const float x = std::max(startX + static_cast<float>(column) * map.xAcross, 0.0F);
            const float y = std::max(startY + static_cast<float>(column) * map.yAcross, 0.0F);
            const int left = static_cast<int>(x) - 1;
            const int top = static_cast<int>(y) - 1;
            const float right = x - static_cast<float>(left + 1);
            const float below = y - static_cast<float>(top + 1);
            const bool inside = left >= 0 && top >= 0 && left + 1 < width && top + 1 < height;
            for (Index channel = 0; channel < channels; ++channel) {
                const auto at = [&](int down, int across) {
                    const bool there = inside || (top + down >= 0 && top + down < height &&
                                                  left + across >= 0 && left + across < width);
                    const Index pixel = Index{top + down} * width + left + across;
                    return there ? static_cast<float>(
                                       image[channel * channelStep + pixel * pixelStep])
                                 : 0;
                };
                out[channel * channelStep] =
                    Blend ? (at(0, 0) * (1 - right) + at(0, 1) * right) * (1 - below) +
                                (at(1, 0) * (1 - right) + at(1, 1) * right) * below
                          : at(0, 0);
            }
        }
    }
}

} // namespace

void planAugmentation(const std::vector<Field*>& group) {
    std::optional<Augmentation::Movement> movement;
    for (Field* field : group) {
        if (const Value* keys = field->keys.find("augment")) {
            field->augmentation = augmentationFrom(*keys, *field);
            Augmentation::Movement own = field->augmentation->movement;
            if (own == Augmentation::Movement{.size = own.size}) {
                continue;
            }
            movement = movement.value_or(own);
            own.size = movement->size;
            if (own != movement) {
                fail(field->place(), "images that are drawn together move together, so give flip, "
                                     "shift, rotate and zoom to one of them");
            }
        }
    }
    for (Field* field : group) {
        const Shape picture = movement || field->augmentation
                                  ? movablePicture(*field, movement ? movement->size : Shape())
                                  : Shape();
        if (picture.empty()) {
            continue;
        }
        const Source& source = *field->train.source;
        Augmentation own = field->augmentation.value_or(Augmentation());
        own.movement = movement.value_or(own.movement);
        own.picture = picture;
        own.classes = source.array.whole && !field->info.rescaled && !field->augmentation;
        own.white =
            source.array.storage == Array::Storage::Byte || !source.files.empty() ? 255 : INFINITY;
        field->augmentation = own;
        field->info.augmented = true;
    }
}

void gatherAugmented(const Field& field, Index storedRow, const Random& random, float* out) {
    const Augmentation& how = *field.augmentation;
    const Index size = how.picture[0] * how.picture[1] * how.picture[2];
    const PixelMap map = drawMovement(how.movement, how.picture, random);
    const bool blend = !how.classes && (how.movement.rotate > 0 || how.movement.zoom > 0 ||
                                        how.movement.size[0] != how.picture[1] ||
                                        how.movement.size[1] != how.picture[2]);
    withStoredNumbers(field.train.source->array, [&](const auto* stored) {
        blend ? moveImage<true>(stored + storedRow * size, field, map, out)
              : moveImage<false>(stored + storedRow * size, field, map, out);
    });
    if (how.brightness > 0) {
        const auto factor = static_cast<float>(1 + (2.0 * random.uniform(5) - 1) * how.brightness);
        std::transform(out, out + size, out, [factor, white = how.white](float x) {
            return std::min(x * factor, white);
        });
    }
    treatInPlace(field.info, size, out);
}

} // namespace thaw
