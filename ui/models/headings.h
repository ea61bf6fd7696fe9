#pragma once

#include <QVariant>

#include <span>

namespace thaw {

/// The title, tooltip and alignment of a column.
struct Heading {
    const char* title;
    const char* tip;
    Qt::AlignmentFlag alignment = Qt::AlignLeft;
};

/// `headerData` for a model with these columns.
QVariant headingData(std::span<const Heading> headings, int section, Qt::Orientation orientation,
                     int role);

} // namespace thaw
