#include "ui/editor/wizard/data_preview.h"

#include "core/formats/image.h"
#include "ui/panels/preview/picture_view.h"
#include "ui/panels/preview/preview_sampler.h"
#include "ui/style/text.h"
#include "ui/style/theme.h"
#include "ui/style/widgets.h"

#include <QHeaderView>
#include <QTableWidget>

namespace thaw {

namespace {

constexpr int kMostColumnsShown = 200;
constexpr int kThumbnailSide = 160;

} // namespace

DataPreview::DataPreview(QWidget* parent)
    : QStackedWidget(parent), m_table(new QTableWidget), m_pictures(new PictureView) {
    auto* blank = new QWidget;
    new EmptyState(blank, "Pick your data, or drop it here",
                   "A table (.csv, .tsv), arrays (.npy, .npz, IDX), or a folder of images with a "
                   "subfolder for each class.");
    m_table->setFrameShape(QFrame::NoFrame);
    m_table->setAccessibleName("The first rows of the data");
    m_table->setEditTriggers(QAbstractItemView::NoEditTriggers);
    m_table->setSelectionMode(QAbstractItemView::NoSelection);
    m_table->setTabKeyNavigation(false);
    m_table->setShowGrid(false);
    m_table->setWordWrap(false);
    m_table->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    m_table->verticalHeader()->hide();
    m_table->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 8);
    m_table->horizontalHeader()->setMaximumSectionSize(260);
    addWidget(blank);
    addWidget(m_table);
    addWidget(m_pictures);
}

void DataPreview::showOffer(const DataOffer& offer, PictureContents thumbnails) {
    m_columns = offer.kind == DataOffer::Kind::Table;
    if (offer.kind == DataOffer::Kind::Images) {
        m_pictures->setContents(std::move(thumbnails));
        setCurrentWidget(m_pictures);
        return;
    }
    Names headings{"Array", "Shape and range"};
    std::vector<Names> rows = offer.firstRows;
    headings.resize(m_columns ? 0 : 2);
    for (const auto& item : offer.items) {
        if (m_columns) {
            headings.push_back(item.name);
        } else {
            rows.push_back({item.name, item.problem.empty() ? item.summary : item.problem});
        }
    }
    m_table->clear();
    m_table->setRowCount(static_cast<int>(rows.size()));
    m_table->setColumnCount(std::min(static_cast<int>(headings.size()), kMostColumnsShown));
    for (int column = 0; column < m_table->columnCount(); ++column) {
        const auto cell = [&](const std::string& text) {
            auto* made = new QTableWidgetItem(qt(text).left(200));
            made->setTextAlignment(Qt::AlignVCenter | Qt::AlignLeft);
            return made;
        };
        m_table->setHorizontalHeaderItem(column, cell(headings[column]));
        for (int row = 0; row < m_table->rowCount(); ++row) {
            m_table->setItem(row, column, cell(rows[row][column]));
        }
    }
    m_table->resizeColumnsToContents();
    for (int column = 0; column < m_table->columnCount(); ++column) {
        m_table->setColumnWidth(column, m_table->columnWidth(column) + 12);
    }
    setCurrentWidget(m_table);
}

void DataPreview::markColumns(const std::vector<std::size_t>& inputs, std::size_t target) {
    for (int column = 0; m_columns && column < m_table->columnCount(); ++column) {
        const auto index = static_cast<std::size_t>(column);
        const bool used = index == target || std::ranges::count(inputs, index) > 0;
        for (int row = 0; row < m_table->rowCount(); ++row) {
            QTableWidgetItem* cell = m_table->item(row, column);
            cell->setForeground(used ? theme().text : mixed(theme().muted, theme().card, 0.35));
            cell->setBackground(index == target ? QBrush(theme().frozenRow) : QBrush());
        }
    }
}

PictureContents thumbnailsOf(const DataOffer& offer, const Progress& progress) {
    PictureContents contents{{{}}};
    auto& pictures = contents.galleries[0].pictures;
    // Only the first may fit, so every class should come early.
    const std::size_t count = offer.samples.size();
    const auto stride = static_cast<std::size_t>(spreadingStride(std::ssize(offer.samples)));
    for (std::size_t i = 0; i < count; ++i) {
        progress.report("Reading images", static_cast<double>(i) / static_cast<double>(count));
        const auto& [file, label] = offer.samples[i * stride % count];
        const Image read = readImage(file);
        QImage image(read.pixels.data(), static_cast<int>(read.width),
                     static_cast<int>(read.height), read.width * read.channels,
                     read.channels == 1 ? QImage::Format_Grayscale8 : QImage::Format_RGB888);
        image = std::max(image.width(), image.height()) <= kThumbnailSide
                    ? image.copy()
                    : image.scaled(kThumbnailSide, kThumbnailSide, Qt::KeepAspectRatio,
                                   Qt::SmoothTransformation);
        pictures.push_back({image, qt(label), qt(label) + '\n' + qtPath(file.filename())});
    }
    return contents;
}

} // namespace thaw
