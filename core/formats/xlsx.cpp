#include "core/formats/workbook_formats.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <map>
#include <utility>

namespace thaw {

namespace {

namespace fs = std::filesystem;

struct XlsxBook {
    struct Entry {
        std::string name;
        std::string part;
        bool hidden = false;
    };
    std::vector<Entry> sheets;
    std::string strings; ///< The part that has them.
    std::string styles;
    bool from1904 = false;
};

/// A character that XML cannot hold is written as "_x000D_", and the underscore of such a text too.
std::string withoutEscapes(std::string text) {
    constexpr std::size_t kLength = 7;
    for (std::size_t at = 0; (at = text.find("_x", at)) != std::string::npos; ++at) {
        std::uint16_t code = 0;
        const char* digits = text.data() + at + 2;
        if (at + kLength <= text.size() && digits[4] == '_' &&
            std::from_chars(digits, digits + 4, code, 16).ptr == digits + 4 && code != 0 &&
            utf8proc_codepoint_valid(code)) {
            std::array<utf8proc_uint8_t, 4> bytes{};
            const auto size = static_cast<std::size_t>(utf8proc_encode_char(code, bytes.data()));
            text.replace(at, kLength, reinterpret_cast<const char*>(bytes.data()), size);
        }
    }
    return text;
}

XlsxBook readXlsxBook(const fs::path& file) {
    XlsxBook book;
    std::map<std::string, std::string, std::less<>> sheetParts;
    readWorkbookPart(
        file, "xl/_rels/workbook.xml.rels", {[&](const XmlElement& element) {
            const std::string part =
                (fs::path("/xl") / element["Target"]).lexically_normal().relative_path();
            if (element["Type"].ends_with("/worksheet")) {
                sheetParts.emplace(element["Id"], part);
            } else if (element["Type"].ends_with("/sharedStrings")) {
                book.strings = part;
            } else if (element["Type"].ends_with("/styles")) {
                book.styles = part;
            }
        }});
    readWorkbookPart(
        file, "xl/workbook.xml", {[&](const XmlElement& element) {
            if (const auto part = sheetParts.find(element["id"]);
                element.name == "sheet" && part != sheetParts.end()) {
                book.sheets.push_back({withoutEscapes(std::string(element["name"])), part->second,
                                       element["state"].ends_with("idden")});
            }
            book.from1904 |= element["date1904"] == "1" || element["date1904"] == "true";
        }});
    std::ranges::stable_sort(book.sheets, {}, &XlsxBook::Entry::hidden);
    return book;
}

/// Gathers a value or a string, which may come in runs, without its guide to pronunciation.
struct XlsxText {
    std::string text;
    bool within = false;
    bool phonetic = false;

    void mark(std::string_view name, bool opening) {
        within = name == "t" || name == "v" ? opening : within;
        phonetic = name == "rPh" ? opening : phonetic;
    }
    void add(std::string_view more) { text += within && !phonetic ? more : ""; }
};

Names readSharedStrings(const fs::path& file, const std::string& part) {
    Names strings;
    XlsxText next;
    readWorkbookPart(file, part,
                     {[&](const XmlElement& element) { next.mark(element.name, true); },
                      [&](std::string_view text) { next.add(text); },
                      [&](std::string_view name) {
                          next.mark(name, false);
                          if (name == "si") {
                              strings.push_back(withoutEscapes(std::exchange(next.text, {})));
                          }
                      }});
    return strings;
}

/// Whether a number format shows a day or a year, outside its quotes and brackets.
bool showsDate(std::string_view code) {
    for (std::size_t i = 0; i < code.size(); ++i) {
        if (code[i] == '"' || code[i] == '[') {
            i = std::min(code.find(code[i] == '"' ? '"' : ']', i + 1), code.size());
        } else if (code[i] == '\\' || code[i] == '_' || code[i] == '*') {
            ++i;
        } else if (std::string_view("dDyY").find(code[i]) != std::string_view::npos) {
            return true;
        }
    }
    return false;
}

/// For each style of cells, whether its numbers stand for dates.
std::vector<bool> readDateStyles(const fs::path& file, const std::string& part) {
    std::map<Index, bool> own;
    std::vector<bool> dates;
    bool ofCells = false;
    const auto open = [&](const XmlElement& element) {
        const Index format = wholeNumberOr(element["numFmtId"], 0);
        ofCells |= element.name == "cellXfs";
        if (element.name == "numFmt") {
            own.emplace(format, showsDate(element["formatCode"]));
        } else if (element.name == "xf" && ofCells) {
            const bool builtIn = (format >= 14 && format <= 17) || format == 22 ||
                                 (format >= 27 && format <= 31) || format == 36 ||
                                 (format >= 50 && format <= 58);
            dates.push_back(own.contains(format) ? own.at(format) : builtIn);
        }
    };
    readWorkbookPart(file, part,
                     {open, {}, [&](std::string_view name) { ofCells &= name != "cellXfs"; }});
    return dates;
}

std::string dateOfSerial(double serial, bool from1904) {
    using namespace std::chrono;
    // Spreadsheets count a 29th of February in 1900.
    const double since1970 = serial - (from1904 ? 24107 : serial < 60 ? 25568 : 25569);
    const sys_time<milliseconds> moment{milliseconds(std::llround(since1970 * 86'400'000))};
    const year_month_day date(floor<days>(moment));
    const hh_mm_ss clock(moment - floor<days>(moment));
    std::string text = fmt::format("{:04}-{:02}-{:02}", int(date.year()), unsigned(date.month()),
                                   unsigned(date.day()));
    if (clock.to_duration().count() != 0) {
        text += fmt::format(" {:02}:{:02}:{:02}", clock.hours().count(), clock.minutes().count(),
                            clock.seconds().count());
    }
    return clock.subseconds().count() != 0
               ? fmt::format("{}.{:03}", text, clock.subseconds().count())
               : text;
}

class XlsxSheetReader {
public:
    XlsxSheetReader(const fs::path& file, const XlsxBook& book, Sheet& cells)
        : m_place{file.string()}, m_cells(cells), m_strings(readSharedStrings(file, book.strings)),
          m_dates(readDateStyles(file, book.styles)), m_from1904(book.from1904) {}

    void open(const XmlElement& element) {
        m_value.mark(element.name, true);
        m_formula |= element.name == "f";
        if (element.name == "row") {
            m_row =
                std::clamp<Index>(wholeNumberOr(element["r"], m_row + 1), 0, Sheet::kMostRows + 1);
            m_column = 0;
        } else if (element.name == "c") {
            Index column = 0;
            for (const char letter : element["r"].substr(0, 4)) {
                column = letter >= 'A' ? 26 * column + letter - 'A' + 1 : column;
            }
            m_column = column > 0 ? column : m_column + 1;
            m_type = element["t"];
            m_style = static_cast<std::size_t>(wholeNumberOr(element["s"], 0));
            m_formula = false;
            m_value.text.clear();
        }
    }

    void text(std::string_view more) { m_value.add(more); }

    void close(std::string_view name) {
        m_value.mark(name, false);
        if (name == "c" && !m_value.text.empty()) {
            const auto [text, type] = cell();
            m_cells.set(m_row, m_column, text, type);
        } else if (name == "c" && m_formula && m_type != "str") {
            fail(place(), "its formula was never worked out; open the workbook in a spreadsheet "
                          "program, and save it");
        }
    }

private:
    Place place() const { return m_place.in(fmt::format("row {}, column {}", m_row, m_column)); }

    std::pair<std::string, CellType> cell() const {
        const std::string& value = m_value.text;
        if (m_type == "s") {
            const auto index = static_cast<std::size_t>(wholeNumberOr(value, -1));
            if (index >= m_strings.size()) {
                fail(place(), "is damaged: the workbook lacks this cell's text");
            }
            return {m_strings[index], CellType::Text};
        }
        if (m_type == "b") {
            return {value == "0" ? "FALSE" : "TRUE", CellType::Text};
        }
        double number = 0;
        if ((!m_type.empty() && m_type != "n") ||
            std::from_chars(value.data(), value.data() + value.size(), number).ec != std::errc{}) {
            return {withoutEscapes(value), m_type == "d" ? CellType::Date : CellType::Text};
        }
        constexpr double kYear10000 = 2'958'466;
        const bool date =
            m_style < m_dates.size() && m_dates[m_style] && number >= 0 && number < kYear10000;
        return {date ? dateOfSerial(number, m_from1904) : fmt::format("{}", number),
                date ? CellType::Date : CellType::Number};
    }

    Place m_place;
    Sheet& m_cells;
    Names m_strings;
    std::vector<bool> m_dates;
    bool m_from1904;
    Index m_row = 0; ///< From 1, as the column is.
    Index m_column = 0;
    std::string m_type;
    std::size_t m_style = 0;
    bool m_formula = false;
    XlsxText m_value;
};

} // namespace

Names xlsxSheetNames(const fs::path& file) {
    Names names;
    std::ranges::transform(readXlsxBook(file).sheets, std::back_inserter(names),
                           &XlsxBook::Entry::name);
    return names;
}

void readXlsxSheet(const fs::path& file, const std::string& sheet, Sheet& cells) {
    const XlsxBook book = readXlsxBook(file);
    const auto found = std::ranges::find(book.sheets, sheet, &XlsxBook::Entry::name);
    XlsxSheetReader reader(file, book, cells);
    if (found == book.sheets.end() ||
        !readWorkbookPart(file, found->part,
                          {[&](const XmlElement& element) { reader.open(element); },
                           [&](std::string_view text) { reader.text(text); },
                           [&](std::string_view name) { reader.close(name); }})) {
        fail({file.string()}, "is damaged: it lacks the cells of the sheet \"{}\"", sheet);
    }
}

} // namespace thaw
