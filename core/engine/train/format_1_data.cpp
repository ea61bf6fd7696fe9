#include "core/engine/train/format_1_data.h"

#include "core/data/classes.h"
#include "core/data/table_shelf.h"
#include "core/engine/train/inspection.h"
#include "core/formats/cell_text.h"
#include "core/formats/undecided.h"

#include <algorithm>
#include <set>

namespace thaw {

namespace {

void setUnlessGiven(Value& keys, const std::string& key, const Value& value) {
    if (keys.find(key) == nullptr) {
        keys.set(key, value);
    }
}

/// Bytes that were not UTF-8 were UTF-16 if every other one was zero, and else Windows-1252.
std::string encodingOfFormat1(const std::filesystem::path& file) {
    const std::string start(openBytes(file)->peek(1024));
    const std::size_t zero = start.find('\0');
    return zero == std::string::npos ? "windows-1252" : zero % 2 == 0 ? "utf-16be" : "utf-16le";
}

class Format1Table {
public:
    Format1Table(Value& keys, const FieldInfo& field)
        : m_keys(keys), m_field(field), m_file(keys.at("file").asString()) {}

    void migrate() {
        for (const char* key : {"columns", "labels"}) {
            m_wanted = m_keys.find(key) != nullptr ? m_keys.at(key).asNames() : m_wanted;
        }
        const Table table = open();
        if (m_keys.find("labels") != nullptr) {
            return;
        }
        if (m_wanted.empty()) {
            listColumns(table);
        }
        settleDecimalMark(table);
    }

private:
    Table open() {
        for (;;) {
            TableOptions options = tableOptionsFrom(m_keys);
            options.wanted = m_wanted;
            try {
                return {m_file, options};
            } catch (const Undecided& open) {
                if (m_keys.find(open.key()) != nullptr) {
                    throw;
                }
                m_keys.set(open.key(), open.key() == "encoding"
                                           ? Value(encodingOfFormat1(m_file))
                                           : Value(open.key() == "header" && !m_wanted.empty()));
            }
        }
    }

    /// A field without `columns` had them all, a target and row numbers too.
    void listColumns(const Table& table) {
        const Names& header = table.header();
        if (std::ssize(header) != elementCount(m_field.shape) ||
            std::set(header.begin(), header.end()).size() != header.size()) {
            return;
        }
        m_keys.set("columns", header);
    }

    /// Any column could settle what "1,200" meant.
    void settleDecimalMark(const Table& table) {
        std::vector<NumberColumn> columns;
        for (std::size_t i = 0; i < (m_wanted.empty() ? table.header().size() : m_wanted.size());
             ++i) {
            columns.push_back({m_wanted.empty() ? i : table.column(m_wanted[i])});
        }
        try {
            readNumbers(table, columns, cellOptionsFrom(m_keys));
            return;
        } catch (const Undecided&) {
            m_keys.set("decimal", ".");
        }
        for (Index row = 0; row < table.rowCount(); ++row) {
            for (std::size_t column = 0; column < table.header().size(); ++column) {
                if (const CellNumber number = readCellNumber(table.cell(row, column));
                    number.withComma && !number.withPoint) {
                    m_keys.set("decimal", ",");
                }
            }
        }
    }

    Value& m_keys;
    const FieldInfo& m_field;
    std::filesystem::path m_file;
    Names m_wanted;
};

void keepClassesApart(Value& keys, const FieldInfo& field) {
    // The run has the names only as these keys left them.
    const bool unknown =
        keys.find("class_names") != nullptr || keys.find("keep_classes") != nullptr;
    const bool table = keys.find("labels") != nullptr;
    if (table && (unknown || std::ranges::any_of(field.classNames, isGapWord))) {
        setUnlessGiven(keys, "missing", Names());
    }
    if ((table || keys.find("labels_of") != nullptr) &&
        (unknown || firstDifferingInCase(field.classNames))) {
        setUnlessGiven(keys, "match_case", true);
    }
}

void keepReadingsOfFormat1(Value& document, const DataInfo& data) {
    Value* splits = document.find("data");
    for (const FieldInfo& field : splits != nullptr ? data : DataInfo()) {
        for (auto& [split, fields] : splits->asTable()) {
            Value* keys = fields.find(field.name);
            if (keys == nullptr) {
                continue;
            }
            if (split == "train" && !field.mean.empty()) {
                setUnlessGiven(*keys, "precision", "single");
            }
            if (split == "train") {
                keepClassesApart(*keys, field);
            }
            try {
                if (keys->find("file") != nullptr && isTableFile(keys->at("file").asString())) {
                    Format1Table(*keys, field).migrate();
                }
            } catch (const Error&) { // NOLINT(bugprone-empty-catch): loading the data tells of it.
            }
        }
    }
}

} // namespace

bool migrateFormat1Data(std::int64_t format, Value& document, const DataInfo& data) {
    if (format == 1) {
        keepReadingsOfFormat1(document, data);
    }
    return readsProbabilitiesOtherwise(experimentFrom(document, "experiment.toml"), data, format);
}

} // namespace thaw
