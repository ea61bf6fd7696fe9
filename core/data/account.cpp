#include "core/data/account.h"

#include "core/base/text.h"

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

constexpr std::size_t kMostClassesListed = 200;

/// The examples, or the pixels, of each class. Empty if the field holds no classes.
std::vector<Index> classCounts(const Selection& examples, const FieldInfo& info, Index& voids) {
    if (info.kind != FieldInfo::Kind::Classes || examples.count() == 0) {
        return {};
    }
    std::vector<Index> counts(info.classNames.size());
    const Index size = elementCount(info.shape);
    for (Index example = 0, count = examples.count(); example < count; ++example) {
        for (Index i = 0; i < size; ++i) {
            const float number = examples.source->array.at(examples.storedRow(example) * size + i);
            if (info.hasVoid && number == kVoidClass) {
                ++voids;
                continue;
            }
            // Whole numbers without names are not classes for sure.
            if (number < 0 || (info.classNames.empty() && number >= kMostClassesListed)) {
                return {};
            }
            counts.resize(std::max(counts.size(), static_cast<std::size_t>(number) + 1));
            ++counts[static_cast<std::size_t>(number)];
        }
    }
    return counts;
}

void tellClasses(Names& lines, const Selection& examples, const FieldInfo& info,
                 std::string_view side) {
    Index voids = 0;
    const std::vector<Index> counts = classCounts(examples, info, voids);
    Names items;
    for (std::size_t i = 0; i < counts.size(); ++i) {
        if (i < info.classNames.size() || counts[i] > 0) {
            items.push_back(fmt::format(
                "{} ({})", i < info.classNames.size() ? info.classNames[i] : std::to_string(i),
                grouped(counts[i])));
        }
    }
    if (!items.empty()) {
        lines.push_back(fmt::format("- {}classes {}: {}",
                                    elementCount(info.shape) > 1 ? "pixels of the " : "", side,
                                    listNames(items, kMostClassesListed)));
    }
    if (voids > 0) {
        lines.push_back(fmt::format("- {} {} of the value {}, which no loss or measure counts",
                                    countOfThings(voids, "void pixel"), side,
                                    fmt::join(info.ignored, " or ")));
    }
}

std::string fileNameOf(const Source& source) {
    const std::filesystem::path path = source.place.file;
    return (path.has_filename() ? path : path.parent_path()).filename().string();
}

void tellSource(Names& lines, const Source& source, const std::vector<const Selection*>& sides) {
    std::vector<bool> used(source.files.empty() ? static_cast<std::size_t>(source.array.shape[0])
                                                : source.files.size());
    Index examples = 0;
    for (const Selection* side : sides) {
        for (Index example = 0, count = side->count(); example < count; ++example, ++examples) {
            used.begin()[source.originOf(side->storedRow(example))] = true;
        }
    }
    const Index found = std::max(source.found, std::ssize(used));
    const Index taken = std::ranges::count(used, true);
    const bool written = source.place.line > 0;
    lines.push_back(fmt::format(
        "{}{} found, {} used{}, {} filled in, {} left out",
        written ? "" : fileNameOf(source) + ": ",
        countOfThings(found, !source.files.empty()      ? "file"
                             : source.sheetRows.empty() ? "example"
                                                        : "row"),
        grouped(taken), source.clips.empty() ? "" : " as " + countOfThings(examples, "clip"),
        grouped(std::ranges::count_if(source.filled, [&](Index i) { return used.begin()[i]; })),
        grouped(found - taken)));
    for (const Remark& remark : source.remarks) {
        lines.push_back("- " + remark.text);
    }
}

} // namespace

Names accountOf(const Field& field) {
    Names lines;
    const bool split = field.validation.source == field.train.source;
    if (field.train.source) {
        tellSource(lines, *field.train.source,
                   split ? std::vector{&field.train, &field.validation}
                         : std::vector{&field.train});
    }
    tellClasses(lines, field.train, field.info, "in training");
    if (field.validation.source && !split) {
        tellSource(lines, *field.validation.source, {&field.validation});
    }
    tellClasses(lines, field.validation, field.info, "in validation");
    return lines;
}

Names warningsOf(const Field& field) {
    Names warnings;
    const bool apart = field.validation.source != field.train.source;
    for (const Source* source :
         {field.train.source.get(), apart ? field.validation.source.get() : nullptr}) {
        for (const Remark& remark : source != nullptr ? source->remarks : std::vector<Remark>()) {
            if (remark.warns) {
                warnings.push_back(fmt::format(
                    "{}: {}", source->place.line > 0 ? field.info.name : fileNameOf(*source),
                    remark.text));
            }
        }
    }
    return warnings;
}

std::string countOfThings(Index count, std::string_view noun) {
    return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

} // namespace thaw
