#pragma once

#include "core/base/names.h"

#include <QString>
#include <QStringList>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace thaw {

/// From UTF-8. The way back is QString::toStdString.
QString qt(std::string_view text);
QStringList qtList(const Names& names);
QString qtPath(const std::filesystem::path& path);
std::filesystem::path toPath(const QString& path);

/// A path for people to read, with "~" for the home folder.
QString shortPath(const std::filesystem::path& path);

/// Three significant digits in little room: "1.12", "-3.4", "3510", "0.003", "8e-4", "1.2e6".
QString numberText(double number, int digits = 3);

/// The shortest text that reads back as the same number: "0.003", "1e-5".
QString exactText(double number);

/// A finite number as people type it, with a point or a decimal comma.
std::optional<double> parseNumber(const QString& text);

/// "3 s", "12 min", "1 h 5 min".
QString durationText(double seconds);

/// "1 step", "2,400 steps".
QString countText(std::int64_t count, const QString& noun);

/// The cause of an error with a capital letter and a full stop.
QString sentence(QString cause);

/// A tooltip that shows `text` as it is, wrapped, even if it looks like markup.
QString plainTip(const QString& text);

/// For menus, buttons and tabs, which would take an ampersand for a shortcut.
QString plainCaption(const QString& text);

} // namespace thaw
