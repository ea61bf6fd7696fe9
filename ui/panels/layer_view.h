#pragma once

#include "ui/models/layer_model.h"
#include "ui/panels/row_view.h"

#include <QMap>

namespace thaw {

/// The model tree. It shows as many columns as its width allows, unless the user has chosen.
class LayerView : public RowView {
    Q_OBJECT

public:
    LayerView(Controller& controller, QWidget* parent);

    const LayerModel& layers() const { return *m_layers; }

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

private:
    Names namesOf(const QModelIndexList& rows) const;
    void startOver();
    void hideRows();
    bool hideBelow(const QModelIndex& parent, bool parentMatches);
    void fitColumns();
    void offerColumns(const QPoint& position);

    Controller& m_controller;
    LayerModel* m_layers;
    QString m_filter;
    Names m_matches;
    bool m_weightlessShown = false;
    bool m_anyShown = false;
    QMap<int, bool> m_chosenColumns;
};

} // namespace thaw
