#include "core/data/treatment.h"

#include "core/base/text.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace thaw {

namespace {

constexpr double kLargestFloat = std::numeric_limits<float>::max();

/// `shape`, in which one size may be -1 for what the others leave.
Shape shapeAskedFor(const Value& asked, const Shape& found, const Place& place) {
    Shape shape = asked.asIntegers(-1);
    if (shape.size() >= kMostAxes || std::ranges::count(shape, -1) > 1 ||
        std::ranges::count(shape, 0) > 0) {
        asked.reject(
            fmt::format("a list of up to {} sizes, of which one may be -1", kMostAxes - 1));
    }
    const Index size = elementCount(found);
    if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
        *open = 1;
        *open = size / elementCount(shape);
    }
    if (elementCount(shape) != size) {
        fail(place, "the shape {} does not fit its examples, which are {} and so have {} numbers",
             shapeText(asked.asIntegers()), shapeText(found), grouped(size));
    }
    return shape;
}

/// An array does not say what it holds. Three axes with colours at one end are an image, and so
/// are two axes of bytes.
bool recognizePicture(FieldInfo& info, const Shape& shape, bool bytes) {
    constexpr Index kLeastSide = 5;
    const auto isColours = [](Index size) { return size == 1 || size == 3; };
    if (shape.size() == 2 && bytes && std::min(shape[0], shape[1]) >= kLeastSide) {
        info.picture = {1, shape[0], shape[1]};
    } else if (shape.size() == 3 && isColours(shape[0]) &&
               std::min(shape[1], shape[2]) >= kLeastSide) {
        info.picture = shape;
    } else if (shape.size() == 3 && isColours(shape[2]) &&
               std::min(shape[0], shape[1]) >= kLeastSide) {
        info.picture = {shape[2], shape[0], shape[1]};
        info.channelsLast = true;
    }
    return !info.picture.empty();
}

void settleKind(FieldInfo& info, const Source& source) {
    const Shape stored = exampleShape(source.array.shape);
    const bool bytes = source.array.storage == Array::Storage::Byte;
    info.kind = source.kind;
    if (source.kind == FieldInfo::Kind::Image) {
        info.picture = stored;
    } else if (source.kind != FieldInfo::Kind::Numbers) {
        return;
    } else if (recognizePicture(info, info.shape, bytes) || recognizePicture(info, stored, bytes)) {
        info.kind = FieldInfo::Kind::Image;
    } else if (source.array.whole && info.shape.empty() && !info.rescaled) {
        info.kind = FieldInfo::Kind::Classes;
    }
}

/// Sets `statisticRun`, and returns how many columns or channels there are.
Index layOutStatistics(FieldInfo& info) {
    const Index size = elementCount(info.shape);
    Index count = 1;
    if (info.kind == FieldInfo::Kind::Image) {
        count = info.picture[0];
        info.statisticRun = info.channelsLast && count > 1 ? 1 : size / count;
    } else if (info.kind == FieldInfo::Kind::Sound || info.shape.empty()) {
        info.statisticRun = size;
    } else if (info.shape.size() > 2) {
        count = info.shape.front();
        info.statisticRun = size / count;
    } else {
        count = info.shape.back();
    }
    return count;
}

bool wantsSinglePrecision(const Value& keys) {
    const Value* precision = keys.find("precision");
    return precision != nullptr && precision->asChoice({"single", "double"}) == "single";
}

std::vector<double> givenStatistic(const Value* given, double fallback, double least, Index count) {
    std::vector<double> numbers(static_cast<std::size_t>(count), fallback);
    if (given == nullptr) {
        return numbers;
    }
    const Value::Array items = given->isArray() ? given->asArray() : Value::Array{*given};
    if (items.size() != 1 && items.size() != numbers.size()) {
        given->reject(fmt::format("one number, or one for each of {} columns or channels", count));
    }
    for (std::size_t i = 0; i < numbers.size(); ++i) {
        const Value& item = items[i % items.size()];
        numbers[i] = item.asNumber(-kLargestFloat, kLargestFloat);
        if (numbers[i] < least) {
            item.reject("above 0");
        }
    }
    return numbers;
}

/// Calls `visit(statistic, number)` for every scaled number of the examples.
template <typename Visit>
void forEachScaled(const FieldInfo& info, const Selection& examples, std::size_t statistics,
                   const Progress& progress, Visit visit) {
    const std::string task = fmt::format("Measuring {}", info.name);
    const Index size = elementCount(info.shape);
    const auto scaled = [single = info.singlePrecision, scale = info.scale](auto x) -> double {
        return single ? static_cast<float>(x) * static_cast<float>(scale) : x * scale;
    };
    withStoredNumbers(examples.source->array, [&](const auto* stored) {
        for (Index example = 0, count = examples.count(); example < count; ++example) {
            if (example % 4096 == 0) {
                progress.report(task, static_cast<double>(example) / static_cast<double>(count));
            }
            const auto* next = stored + examples.storedRow(example) * size;
            for (const auto* end = next + size; next != end;) {
                for (std::size_t statistic = 0; statistic < statistics; ++statistic) {
                    for (Index i = 0; i < info.statisticRun; ++i) {
                        visit(statistic, scaled(*next++));
                    }
                }
            }
        }
    });
}

} // namespace

bool wantsMeasuring(const Value& keys) {
    const Value* flag = keys.find("standardize");
    return flag != nullptr && flag->asBool();
}

bool wantsExactNumbers(const Value& keys) {
    return (wantsMeasuring(keys) || keys.find("mean") != nullptr) && !wantsSinglePrecision(keys);
}

FieldInfo describeField(const std::string& name, const Value& keys, const Source& source) {
    const Place place = fieldPlace(keys, name);
    FieldInfo info{.name = name, .shape = exampleShape(source.array.shape)};
    if (const Value* shape = keys.find("shape")) {
        info.shape = shapeAskedFor(*shape, info.shape, place);
    }
    // Images given to a field that was trained on an array of pixels are scaled as that was.
    const bool onArray = keys.find("file") != nullptr || keys.find("values") != nullptr;
    if (keys.find("images") != nullptr || (source.kind == FieldInfo::Kind::Image && !onArray)) {
        info.scale = 1.0F / 255;
    }
    if (const Value* scale = keys.find("scale")) {
        info.scale = scale->asNumber(-kLargestFloat, kLargestFloat);
    }
    const Value* mean = keys.find("mean");
    const Value* deviation = keys.find("std");
    const bool given = mean != nullptr || deviation != nullptr;
    if (given && wantsMeasuring(keys)) {
        fail(place, R"("standardize" measures the mean and deviation; leave out either it or )"
                    R"("mean" and "std")");
    }
    info.rescaled = info.scale != 1 || given || wantsMeasuring(keys);
    if (info.rescaled && source.kind == FieldInfo::Kind::Classes) {
        fail(place, "class numbers cannot be scaled or standardized");
    }
    settleKind(info, source);
    info.sampleRate = source.sampleRate;
    info.classNames = source.classNames;
    info.singlePrecision = wantsSinglePrecision(keys);
    info.columns = source.columns;
    info.levels = source.levels;
    info.ignored = source.ignored;
    info.hasVoid = !source.ignored.empty();
    if (given) {
        const Index count = layOutStatistics(info);
        info.mean = givenStatistic(mean, 0, -kLargestFloat, count);
        info.deviation = givenStatistic(deviation, 1, std::numeric_limits<float>::min(), count);
    }
    return info;
}

void measureStatistics(FieldInfo& info, const Selection& train, const Progress& progress) {
    const auto count = static_cast<std::size_t>(layOutStatistics(info));
    const double samples = static_cast<double>(train.count()) *
                           static_cast<double>(elementCount(info.shape)) /
                           static_cast<double>(count);
    std::vector<double> mean(count);
    std::vector<double> least(count, INFINITY);
    std::vector<double> most(count, -INFINITY);
    forEachScaled(info, train, count, progress, [&](std::size_t i, double x) {
        mean[i] += x;
        least[i] = std::min(least[i], x);
        most[i] = std::max(most[i], x);
    });
    for (double& sum : mean) {
        sum /= samples;
    }
    std::vector<double> squares(count);
    forEachScaled(info, train, count, progress,
                  [&](std::size_t i, double x) { squares[i] += (x - mean[i]) * (x - mean[i]); });
    for (std::size_t i = 0; i < count; ++i) {
        // A column that never varies becomes zeros, and not a division by zero.
        const double deviation = std::sqrt(squares[i] / samples);
        const auto rounded = static_cast<float>(deviation);
        const bool varies =
            std::isnormal(rounded) &&
            (info.singlePrecision ? rounded > std::abs(mean[i]) * 1e-9 : least[i] < most[i]);
        info.mean.push_back(info.singlePrecision ? static_cast<float>(mean[i])
                                                 : std::clamp(mean[i], least[i], most[i]));
        info.deviation.push_back(!varies ? 1 : info.singlePrecision ? rounded : deviation);
    }
}

void measureRange(FieldInfo& info, const Selection& train) {
    if (info.kind != FieldInfo::Kind::Numbers) {
        return;
    }
    constexpr std::size_t kMostRanges = 4096;
    const auto size = static_cast<std::size_t>(elementCount(info.shape));
    Floats least(size, INFINITY);
    Floats most(size, -INFINITY);
    std::vector<Index> rows(kMostRanges / size + 1);
    Floats numbers(rows.size() * size);
    for (Index first = 0, count = train.count(); first < count; first += std::ssize(rows)) {
        rows.resize(std::min(rows.size(), static_cast<std::size_t>(count - first)));
        std::iota(rows.begin(), rows.end(), first);
        gatherExamples(train, info, rows, numbers.data());
        for (std::size_t at = 0; at < rows.size() * size; at += size) {
            for (std::size_t i = 0; i < size; ++i) {
                least[i] = std::min(least[i], numbers[at + i]);
                most[i] = std::max(most[i], numbers[at + i]);
            }
        }
    }
    if (size > kMostRanges) {
        least = {std::ranges::min(least)};
        most = {std::ranges::max(most)};
    }
    info.least.assign(least.begin(), least.end());
    info.most.assign(most.begin(), most.end());
}

void requireFiniteResults(const FieldInfo& info, const Source& source, const Place& place) {
    if (!info.rescaled) {
        return;
    }
    const Index size = elementCount(info.shape);
    // The largest magnitude under each statistic bounds the results.
    std::vector<double> largest(std::max<std::size_t>(info.mean.size(), 1),
                                source.array.bytes.empty() ? 0 : 255);
    const Index run = info.mean.empty() ? size : info.statisticRun;
    const auto bound = [&](const auto& numbers) {
        for (auto next = numbers.begin(); next != numbers.end();) {
            for (double& most : largest) {
                for (Index i = 0; i < run; ++i) {
                    most = std::max<double>(most, std::abs(*next++));
                }
            }
        }
    };
    bound(source.array.floats);
    bound(source.array.doubles);
    for (std::size_t i = 0; i < largest.size(); ++i) {
        const double scaled = largest[i] * std::abs(info.scale);
        if (scaled > kLargestFloat ||
            (!info.mean.empty() &&
             (scaled + std::abs(info.mean[i])) / info.deviation[i] > kLargestFloat)) {
            fail(place, "scaling takes its numbers past the range of float32");
        }
    }
}

} // namespace thaw
