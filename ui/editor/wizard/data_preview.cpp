#include "ui/editor/wizard/data_preview.h"

#include "core/base/text.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/kit/widgets.h"
#include "ui/panels/preview/picture_view.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QTableWidget>

namespace thaw {

namespace {

constexpr int kMostColumnsShown = 200;
constexpr int kMostRowsAbovePictures = 6;

std::vector<Names> arrayRows(const DataOffer& offer) {
    std::vector<Names> rows;
    for (const DataOffer::Item& item : offer.items) {
        rows.push_back(item.problem.empty()
                           ? Names{item.name, grouped(item.count),
                                   item.shape.empty() ? "a number" : item.summary, item.range}
                           : Names{item.name, "", item.problem, ""});
    }
    return rows;
}

} // namespace

DataPreview::DataPreview(QWidget* parent)
    : QWidget(parent), m_table(new QTableWidget), m_pictures(new PictureView) {
    m_empty = new EmptyState(
        this, "Pick your data, or drop it here",
        "A table or workbook (.csv, .xlsx, .ods), arrays (.npy, .npz, IDX), or a folder of images "
        "or sounds: with a subfolder for each class, or one of inputs and one of their targets.");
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
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_table, 1);
    layout->addWidget(m_pictures, 1);
    m_table->hide();
    m_pictures->hide();
}

void DataPreview::showOffer(const DataOffer& offer, PictureContents thumbnails) {
    m_columns = offer.kind == DataOffer::Kind::Table;
    if (m_columns) {
        Names headings;
        std::ranges::transform(offer.items, std::back_inserter(headings), &DataOffer::Item::name);
        fillTable(headings, offer.firstRows);
    } else if (offer.kind == DataOffer::Kind::Arrays) {
        fillTable({"Array", "Examples", "Each is", "Range"}, arrayRows(offer));
    } else {
        std::vector<Names> rows;
        for (const DataOffer::Item& item : offer.items) {
            rows.push_back({item.name, grouped(item.count), item.summary});
        }
        fillTable({"Item", "Files", "Each is"}, rows);
    }
    const bool pictured = !thumbnails.galleries.empty();
    const int listHeight = m_table->horizontalHeader()->sizeHint().height() +
                           std::min(m_table->rowCount(), kMostRowsAbovePictures) *
                               m_table->verticalHeader()->defaultSectionSize();
    m_table->setMaximumHeight(pictured ? listHeight + 4 : QWIDGETSIZE_MAX);
    m_table->setVisible(offer.kind != DataOffer::Kind::Folders || !pictured);
    m_pictures->setContents(std::move(thumbnails));
    m_pictures->setVisible(pictured);
    m_empty->hide();
}

void DataPreview::fillTable(const Names& headings, const std::vector<Names>& rows) {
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

} // namespace thaw
