#pragma once

#include "ui/models/layer_model.h"
#include "ui/panels/row_view.h"

#include <QMap>
#include <QTimer>

namespace thaw {

/// The model tree. It shows as many columns as the names leave room for, unless the user has
/// chosen. Like blocks fold and part as their flags change, but never under the user's hands.
class LayerView : public RowView {
    Q_OBJECT

public:
    LayerView(Controller& controller, QWidget* parent);

    LayerModel& layers() const { return *m_layers; }

    /// The chosen rows that have variables, without those below another of them.
    Names chosenNames() const;

    /// Shows only the rows whose name or type holds `text`, or whose name fits it as a pattern, and
    /// those above and below them.
    void setFilter(const QString& text);
    /// The rows with variables that the filter has found, without those above or below them.
    const Names& matches() const { return m_matches; }
    void setWeightlessShown(bool shown);
    bool showsNothing() const { return !m_anyShown; }
    /// With the headings. It stops counting at more rows than a screen has.
    int heightOfRows() const;

    /// Opens the submodels down to their layers.
    void expandGroups(const QModelIndex& parent = {});
    void reveal(const QString& name);

protected:
    void setChecked(const QModelIndexList& rows, bool checked) override;
    void resizeEvent(QResizeEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    bool viewportEvent(QEvent* event) override;

private:
    void startOver();
    void regroup();
    QModelIndexList shownRows(qsizetype most) const;
    std::set<std::string> openRows() const;
    void hideRows();
    bool hideBelow(const QModelIndex& parent, bool parentMatches);
    void fitColumns();
    void offerColumns(const QPoint& position);

    Controller& m_controller;
    LayerModel* m_layers;
    QString m_filter;
    std::set<std::string> m_openUnfiltered;
    Names m_matches;
    bool m_weightlessShown = false;
    bool m_anyShown = false;
    QMap<int, bool> m_chosenColumns;
    VariableSet m_groupedBy; ///< The flags by which the rows are folded.
    QTimer m_regrouping;
    bool m_keyed = false; ///< A key has been pressed since the pointer last came or went.
};

} // namespace thaw
