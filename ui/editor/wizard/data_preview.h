#pragma once

#include "ui/editor/wizard/data_offer.h"
#include "ui/panels/preview/preview_contents.h"

#include <QWidget>

class QTableWidget;

namespace thaw {

class EmptyState;
class PictureView;

/// A first look at the data: the top of a table, a list of arrays, or some images.
class DataPreview : public QWidget {
    Q_OBJECT

public:
    explicit DataPreview(QWidget* parent = nullptr);

    void showOffer(const DataOffer& offer, PictureContents thumbnails);

    /// Tints the target's column, and dims those that are not used.
    void markColumns(const std::vector<std::size_t>& inputs, std::size_t target);

private:
    void fillTable(const Names& headings, const std::vector<Names>& rows);

    QTableWidget* m_table;
    PictureView* m_pictures;
    EmptyState* m_empty = nullptr;
    bool m_columns = false;
};

} // namespace thaw
