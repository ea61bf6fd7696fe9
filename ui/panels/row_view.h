#pragma once

#include <QTreeView>

namespace thaw {

/// The list or tree of a panel: flat rows, drawn by the roles of ui/models/roles.h, with at most
/// one column of checkboxes, which a click or Space toggles without changing the selection.
class RowView : public QTreeView {
    Q_OBJECT

public:
    explicit RowView(QAbstractItemModel* model, QWidget* parent = nullptr);

    void setCheckColumn(int column) { m_checkColumn = column; }

    /// A width for each column, in digits of the view's font. One with 0 takes what is left.
    void setColumnDigits(const QList<double>& digits);

    /// The selected rows in the order in which they are shown, or else the current one.
    QModelIndexList chosenRows() const;

    /// Toggles the chosen rows, to the opposite of the current or else the first.
    void toggleChosen();

    /// In pixels, margins included.
    int widthOfDigits(double digits) const;

protected:
    /// Sets the boxes of these rows, each on its own.
    virtual void setChecked(const QModelIndexList& rows, bool checked);

    void drawRow(QPainter* painter, const QStyleOptionViewItem& option,
                 const QModelIndex& index) const override;
    void keyPressEvent(QKeyEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void dataChanged(const QModelIndex& first, const QModelIndex& last,
                     const QList<int>& roles) override;

private:
    bool clickBox(const QMouseEvent& event);
    void toggle(const QModelIndexList& rows, const QModelIndex& leader);
    bool hasBox(const QModelIndex& row) const;

    int m_checkColumn = -1;
    bool m_pressedBox = false;
};

} // namespace thaw
