#include "ui/models/headings.h"

#include "ui/kit/text.h"

namespace thaw {

QVariant headingData(std::span<const Heading> headings, int section, Qt::Orientation orientation,
                     int role) {
    if (orientation != Qt::Horizontal || section < 0 || section >= std::ssize(headings)) {
        return {};
    }
    const Heading& heading = headings[static_cast<std::size_t>(section)];
    switch (role) {
    case Qt::DisplayRole:
        return QString(heading.title);
    case Qt::ToolTipRole:
        return plainTip(heading.tip);
    case Qt::TextAlignmentRole:
        return (heading.alignment | Qt::AlignVCenter).toInt();
    default:
        return {};
    }
}

} // namespace thaw
