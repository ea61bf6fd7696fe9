#include "core/formats/cell_date.h"

#include "core/base/shape.h"
#include "core/formats/cell_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <clocale>
#include <cstring>
#include <ctime>

namespace thaw {

namespace {

constexpr std::size_t kShortestDate = 6;
constexpr std::size_t kLongestDate = 63;
constexpr double kDaySeconds = 86'400;

/// Moves `at` past what `format` reads, if it reads anything. Months have their English names.
bool takeTime(const char*& at, const char* format, std::tm& time) {
    static auto* const kPlain = newlocale(LC_ALL_MASK, "C", nullptr);
    std::tm read = time;
    const char* end = strptime_l(at, format, &read, kPlain);
    if (end != nullptr) {
        at = end;
        time = read;
    }
    return end != nullptr;
}

/// Reads a time of day and its zone. Returns the fraction of its second.
double takeTimeOfDay(const char*& at, std::tm& time) {
    if (!takeTime(at, " %H:%M", time) && !takeTime(at, "T%H:%M", time) &&
        !takeTime(at, ", %H:%M", time)) {
        return 0;
    }
    double fraction = 0;
    if (takeTime(at, ":%S", time) && *at == '.') {
        at = std::from_chars(at, at + std::strlen(at), fraction, std::chars_format::fixed).ptr;
    }
    const bool morning = takeTime(at, " AM", time) || takeTime(at, " am", time);
    if (morning || takeTime(at, " PM", time) || takeTime(at, " pm", time)) {
        time.tm_hour = time.tm_hour % 12 + (morning ? 0 : 12);
    }
    if (!takeTime(at, " %z", time)) {
        takeTime(at, " UTC", time);
    }
    return fraction;
}

} // namespace

std::optional<double> readCellDate(std::string_view cell, const std::string& format) {
    if (cell.size() < kShortestDate || cell.size() > kLongestDate) {
        return std::nullopt;
    }
    std::array<char, kLongestDate + 1> text{};
    cell.copy(text.data(), cell.size());
    const char* at = text.data();
    std::tm time{};
    time.tm_mday = 1;
    time.tm_year = 70;
    if (!takeTime(at, format.c_str(), time)) {
        return std::nullopt;
    }
    const double fraction = *at != '\0' ? takeTimeOfDay(at, time) : 0;
    const std::chrono::year_month_day date =
        std::chrono::year(time.tm_year + 1900) / (time.tm_mon + 1) / time.tm_mday;
    // %Y would take a year of two digits as one of the first century.
    if (*at != '\0' || !date.ok() || time.tm_year + 1900 < 1000) {
        return std::nullopt;
    }
    const Index seconds = (time.tm_hour * 60 + time.tm_min) * 60 + time.tm_sec - time.tm_gmtoff;
    return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) +
           (static_cast<double>(seconds) + fraction) / kDaySeconds;
}

const Names& usualDateFormats() {
    static const Names kFormats{
        "%Y-%m-%d",   "%Y/%m/%d",     "%Y.%m.%d",      "%d/%m/%Y",    "%m/%d/%Y", "%d.%m.%Y",
        "%m.%d.%Y",   "%d-%m-%Y",     "%m-%d-%Y",      "%d/%m/%y",    "%m/%d/%y", "%d.%m.%y",
        "%m.%d.%y",   "%d-%m-%y",     "%m-%d-%y",      "%y-%m-%d",    "%d %b %Y", "%b %d, %Y",
        "%b %d %Y",   "%d-%b-%Y",     "%d-%b-%y",      "%d %b %y",    "%b %Y",    "%Y-%m",
        "%d. %m. %Y", "%Y年%m月%d日", "%a, %b %d, %Y", "%a, %d %b %Y"};
    return kFormats;
}

bool isDateCell(std::string_view cell) {
    return cell.find_first_of("0123456789") != std::string_view::npos &&
           std::ranges::any_of(usualDateFormats(), [&](const std::string& format) {
               return readCellDate(cell, format).has_value();
           });
}

bool isNumberOrDate(std::string_view cell) {
    return readCellNumber(cell).isNumber() || isDateCell(cell);
}

} // namespace thaw
