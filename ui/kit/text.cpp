#include "ui/kit/text.h"

#include "core/base/text.h"

#include <QDir>
#include <QFile>

#include <fmt/format.h>

#include <cmath>

namespace thaw {
namespace {

/// "8.00e-04" as "8e-4".
QString withShortExponent(const QString& scientific) {
    QString mantissa = scientific.section('e', 0, 0);
    while (mantissa.contains('.') && (mantissa.endsWith('0') || mantissa.endsWith('.'))) {
        mantissa.chop(1);
    }
    return mantissa + 'e' + QString::number(scientific.section('e', 1).toInt());
}

} // namespace

QString qt(std::string_view text) {
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

QStringList qtList(const Names& names) {
    QStringList list;
    for (const std::string& name : names) {
        list << qt(name);
    }
    return list;
}

QString qtPath(const std::filesystem::path& path) {
    return QFile::decodeName(path.c_str());
}

std::filesystem::path toPath(const QString& path) {
    return QFile::encodeName(path).toStdString();
}

QString shortPath(const std::filesystem::path& path) {
    const QString text = qtPath(path);
    const QString home = QDir::homePath();
    return text.startsWith(home + '/') ? '~' + text.mid(home.size()) : text;
}

QString numberText(double number, int digits) {
    const double size = std::abs(number);
    if (number == 0 || !std::isfinite(number)) {
        return number == 0 ? QStringLiteral("0") : QString::number(number);
    }
    if (size < 1e-3 || size >= 1e5) {
        return withShortExponent(QString::number(number, 'e', digits - 1));
    }
    return QString::number(QString::number(number, 'g', digits).toDouble(), 'g', 15);
}

QString exactText(double number) {
    const QString text = qt(fmt::format("{}", number));
    return text.contains('e') ? withShortExponent(text) : text;
}

std::optional<double> parseNumber(const QString& text) {
    bool good = false;
    const double number = text.trimmed().replace(',', '.').toDouble(&good);
    return good && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

QString durationText(double seconds) {
    const qint64 whole = qRound64(std::min(seconds, 1e12));
    if (whole < 90) {
        return QString("%1 s").arg(whole);
    }
    const qint64 minutes = (whole + 30) / 60;
    return minutes < 60 ? QString("%1 min").arg(minutes)
                        : QString("%1 h %2 min").arg(minutes / 60).arg(minutes % 60);
}

QString countText(std::int64_t count, const QString& noun) {
    return qt(grouped(count)) + ' ' + noun + (count == 1 ? "" : "s");
}

QString sentence(QString cause) {
    if (cause.isEmpty()) {
        return cause;
    }
    // A name or a path keeps its spelling.
    const QString first = cause.section(' ', 0, 0);
    if (std::ranges::all_of(first, [](QChar letter) { return letter.isLetter(); })) {
        cause[0] = cause[0].toUpper();
    }
    return cause.endsWith('.') || cause.endsWith('?') ? cause : cause + '.';
}

QString plainTip(const QString& text) {
    if (text.isEmpty()) {
        return {};
    }
    constexpr int kLongestUnwrapped = 70;
    return QString("<p style='white-space:%1'>%2</p>")
        .arg(text.size() > kLongestUnwrapped ? "pre-wrap" : "pre", text.toHtmlEscaped());
}

QString plainCaption(const QString& text) {
    return QString(text).replace('&', "&&");
}

} // namespace thaw
