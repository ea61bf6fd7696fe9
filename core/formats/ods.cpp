#include "core/formats/workbook_formats.h"

#include <algorithm>
#include <charconv>
#include <utility>

namespace thaw {

namespace {

bool isOdsCell(std::string_view name) {
    return name == "table-cell" || name == "covered-table-cell";
}

Index odsRepeats(std::string_view attribute) {
    return std::clamp<Index>(wholeNumberOr(attribute, 1), 1, Sheet::kMostRows + 1);
}

/// A time of day or a duration, such as "PT12H30M00S", in days, as .xlsx has it.
double daysOfDuration(std::string_view text) {
    double days = 0;
    const char* end = text.data() + text.size();
    for (const char* at = text.data(); at < end; ++at) {
        double count = 0;
        if (*at >= '0' && *at <= '9' && (at = std::from_chars(at, end, count).ptr) != end) {
            days += count / (*at == 'H' ? 24 : *at == 'M' ? 1440 : *at == 'S' ? 86'400 : 1);
        }
    }
    return text.starts_with('-') ? -days : days;
}

class OdsSheetReader {
public:
    OdsSheetReader(const std::string& sheet, Sheet& cells) : m_sheet(sheet), m_cells(cells) {}

    void open(const XmlElement& element) {
        ++m_depth;
        if (element.name == "table") {
            m_chosen = element["name"] == m_sheet;
        } else if (element.name == "table-row") {
            m_rowRepeats = odsRepeats(element["number-rows-repeated"]);
        } else if (isOdsCell(element.name)) {
            openCell(element);
        } else if (element.name == "p" && m_depth == m_cellDepth + 1 && m_shown) {
            // A paragraph that lies deeper belongs to a comment or a drawing.
            m_inText = true;
            m_value += m_value.empty() ? "" : "\n";
        } else if (element.name == "s") {
            text(std::string(std::min<Index>(odsRepeats(element["c"]), 100), ' '));
        } else if (element.name == "tab" || element.name == "line-break") {
            text(element.name == "tab" ? "\t" : "\n");
        }
    }

    void text(std::string_view more) { m_value += m_inText ? more : ""; }

    void close(std::string_view name) {
        --m_depth;
        m_inText &= name != "p";
        m_chosen &= name != "table";
        if (m_chosen && isOdsCell(name)) {
            if (!m_value.empty()) {
                m_filled.push_back({m_column, m_cellRepeats, m_value, m_type});
            }
            m_column += m_cellRepeats;
        } else if (m_chosen && name == "table-row") {
            closeRow();
        }
    }

private:
    struct Run {
        Index column = 0;
        Index count = 0;
        std::string value;
        CellType type = CellType::Text;
    };

    void openCell(const XmlElement& element) {
        m_cellDepth = m_depth;
        m_cellRepeats = odsRepeats(element["number-columns-repeated"]);
        const std::string_view type = element["value-type"];
        const bool number = type == "float" || type == "percentage" || type == "currency";
        m_value = element[number ? "value" : type == "date" ? "date-value" : "boolean-value"];
        if (type == "time") {
            m_value = fmt::format("{}", daysOfDuration(element["time-value"]));
        }
        m_shown = m_value.empty();
        m_type = m_shown || type == "boolean" ? CellType::Text
                 : type == "date"             ? CellType::Date
                                              : CellType::Number;
    }

    void closeRow() {
        for (Index repeat = 0; repeat < m_rowRepeats && !m_filled.empty(); ++repeat) {
            for (const Run& run : m_filled) {
                for (Index i = 0; i < run.count; ++i) {
                    m_cells.set(m_row + repeat + 1, run.column + i + 1, run.value, run.type);
                }
            }
        }
        m_filled.clear();
        m_column = 0;
        m_row += m_rowRepeats;
    }

    const std::string& m_sheet;
    Sheet& m_cells;
    bool m_chosen = false;
    bool m_shown = false; ///< Whether the cell's value is the text that it shows.
    bool m_inText = false;
    Index m_depth = 0;
    Index m_cellDepth = 0;
    Index m_row = 0;
    Index m_column = 0;
    Index m_rowRepeats = 1;
    Index m_cellRepeats = 1;
    std::string m_value;
    CellType m_type = CellType::Text;
    std::vector<Run> m_filled;
};

} // namespace

Names odsSheetNames(const std::filesystem::path& file) {
    Names names;
    readWorkbookPart(file, "content.xml", {[&](const XmlElement& element) {
                         if (element.name == "table") {
                             names.emplace_back(element["name"]);
                         }
                     }});
    return names;
}

void readOdsSheet(const std::filesystem::path& file, const std::string& sheet, Sheet& cells) {
    OdsSheetReader reader(sheet, cells);
    readWorkbookPart(file, "content.xml",
                     {[&](const XmlElement& element) { reader.open(element); },
                      [&](std::string_view text) { reader.text(text); },
                      [&](std::string_view name) { reader.close(name); }});
}

} // namespace thaw
