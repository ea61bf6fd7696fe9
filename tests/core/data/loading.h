#pragma once

#include "core/data/data.h"
#include "core/formats/toml.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

namespace thaw::test {

/// Loads fields given as TOML, in which "@" stands for a scratch folder.
struct Loading : Scratch {
    DataSpec spec(std::string_view train, std::string_view validation = "", double split = 0,
                  std::uint64_t seed = 0) const {
        return {fields(train), fields(validation), split, seed, seed};
    }

    template <typename... Arguments>
    std::shared_ptr<const Data> load(Arguments... arguments) const {
        return Data::load(spec(arguments...));
    }

    template <typename... Arguments>
    QString problem(Arguments... arguments) const {
        return errorOf([&] { load(arguments...); });
    }

    std::vector<FieldSpec> fields(std::string_view toml) const {
        const QString text = QString::fromUtf8(toml).replace("@", path().c_str());
        const Value table = parseToml(text.toStdString(), "e.toml");
        std::vector<FieldSpec> all;
        for (const auto& [name, keys] : table.asTable()) {
            all.push_back({name, keys});
        }
        return all;
    }
};

/// Every number of a field.
inline Floats numbersOf(const Data& data, const std::string& name, Split split = Split::Train) {
    const FieldInfo& field = *std::ranges::find(data.info(), name, &FieldInfo::name);
    return data.examples(split, 0, split == Split::Train ? field.trainCount : field.validationCount)
        .at(name)
        .values;
}

/// The examples that `predict` makes of a file for the field "x".
inline Tensor givenAsX(const DataSpec& spec, const DataInfo& trained,
                       const std::filesystem::path& file) {
    const auto data = Data::given(spec, trained, {{"x", file}}, Purpose::Predicting);
    return data->examples(Split::Validation, 0, data->info()[0].validationCount).at("x");
}

inline QString accountOf(const Data& data, std::size_t field) {
    return QString::fromStdString(
        fmt::format("{}", fmt::join(data.info().at(field).account, "\n")));
}

} // namespace thaw::test
