#pragma once

#include <QString>

#include <filesystem>
#include <functional>

class QWidget;

namespace thaw {

// Each opens a dialog where the last one ended, returns at once, and calls back unless cancelled.

using PathTaker = std::function<void(const std::filesystem::path&)>;

void askForFile(QWidget* parent, const QString& title, const QString& filter, PathTaker take);

/// `start` may be empty.
void askForFolder(QWidget* parent, const QString& title, const std::filesystem::path& start,
                  PathTaker take);

/// The ending of `suggestion` is added to a name that has none.
void askWhereToSave(QWidget* parent, const QString& title, const QString& suggestion,
                    PathTaker take);

} // namespace thaw
