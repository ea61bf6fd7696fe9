#pragma once

#include "ui/editor/wizard/data_offer.h"
#include "ui/panels/preview/preview_contents.h"

#include <QStackedWidget>

class QTableWidget;

namespace thaw {

class PictureView;

/// A first look at the data: the top of a table, some images, or a list of arrays.
class DataPreview : public QStackedWidget {
    Q_OBJECT

public:
    explicit DataPreview(QWidget* parent = nullptr);

    void showOffer(const DataOffer& offer, PictureContents thumbnails);

    /// Tints the target's column, and dims those that are not used.
    void markColumns(const std::vector<std::size_t>& inputs, std::size_t target);

private:
    QTableWidget* m_table;
    PictureView* m_pictures;
    bool m_columns = false;
};

/// Reads the offer's sample images. It is slow, and may be called on any thread.
PictureContents thumbnailsOf(const DataOffer& offer, const Progress& progress);

} // namespace thaw
