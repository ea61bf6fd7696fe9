#include "ui/kit/flat_style.h"

#include "ui/kit/painting.h"
#include "ui/kit/theme.h"

#include <QAbstractSpinBox>
#include <QComboBox>
#include <QPainter>
#include <QStyleOption>

namespace thaw {
namespace {

constexpr int kControlHeight = 28;
constexpr int kTextInset = 5;
constexpr double kControlRadius = 5;

bool has(const QStyleOption* option, QStyle::State flags) {
    return (option->state & flags) == flags;
}

bool isPrimary(const QStyleOption* option, const QWidget* widget) {
    const auto* button = qstyleoption_cast<const QStyleOptionButton*>(option);
    const bool isDefault =
        button != nullptr && button->features.testFlag(QStyleOptionButton::DefaultButton);
    return has(option, QStyle::State_Enabled) &&
           (isDefault || (widget != nullptr && widget->property(FlatStyle::kPrimary).toBool()));
}

void paintButton(const QStyleOption* option, QPainter& painter, bool primary) {
    const Theme& colors = theme();
    QColor fill = primary ? colors.accent : colors.card;
    QColor outline = primary ? colors.accent : colors.border;
    if (!has(option, QStyle::State_Enabled)) {
        fill = mixed(colors.card, colors.window, 0.6);
    } else if (has(option, QStyle::State_Sunken)) {
        fill = mixed(fill, colors.text, 0.14);
    } else if (has(option, QStyle::State_On)) {
        fill = colors.frozenRow;
        outline = mixed(colors.accent, colors.card, 0.5);
    } else if (has(option, QStyle::State_MouseOver)) {
        fill = mixed(fill, colors.text, 0.06);
    }
    if (has(option, QStyle::State_HasFocus | QStyle::State_KeyboardFocusChange)) {
        outline = primary ? colors.text : colors.accent;
    }
    paintBox(painter, option->rect, fill, outline, kControlRadius);
}

void paintField(const QStyleOption* option, QPainter& painter) {
    const Theme& colors = theme();
    paintBox(painter, option->rect,
             has(option, QStyle::State_Enabled) ? colors.card
                                                : mixed(colors.card, colors.window, 0.6),
             has(option, QStyle::State_HasFocus) ? colors.accent : colors.border, kControlRadius);
}

void paintArrow(const QStyleOption* option, QPainter& painter, const QRect& rect,
                Qt::ArrowType direction) {
    const Theme& colors = theme();
    paintChevron(painter, QRectF(rect).center(), direction,
                 has(option, QStyle::State_Enabled) ? colors.muted : colors.border);
}

void paintTab(const QStyleOptionTab& tab, QPainter& painter) {
    const bool selected = has(&tab, QStyle::State_Selected);
    painter.save();
    painter.setPen(selected || has(&tab, QStyle::State_MouseOver) ? theme().text : theme().muted);
    painter.setFont(selected ? headingFont() : painter.font());
    painter.drawText(tab.rect, Qt::AlignCenter | Qt::TextHideMnemonic, tab.text);
    painter.restore();
    if (selected) {
        const QRect line(tab.rect.left() + 10, tab.rect.bottom() - 2, tab.rect.width() - 20, 2);
        painter.fillRect(line, theme().accent);
    }
    if (has(&tab, QStyle::State_HasFocus | QStyle::State_KeyboardFocusChange)) {
        paintBox(painter, tab.rect.adjusted(1, 4, -1, 0), Qt::transparent, theme().accent, 4);
    }
}

void paintProgress(const QStyleOptionProgressBar& bar, QPainter& painter) {
    QRectF track = bar.rect;
    if (!bar.textVisible) {
        track = QRectF(track.left(), track.center().y() - 3, track.width(), 6);
    }
    paintBox(painter, track, theme().border, theme().border, 3);
    const double span = static_cast<double>(bar.maximum) - bar.minimum;
    const double share = span > 0 ? std::max(0, bar.progress - bar.minimum) / span : 1;
    track.setWidth(std::max(6.0, track.width() * share));
    const QColor fill = span > 0 && !bar.textVisible ? theme().accent : theme().frozenLane;
    paintBox(painter, track, fill, fill, 3);
    if (bar.textVisible) {
        painter.drawText(bar.rect, Qt::AlignCenter, bar.text);
    }
}

void paintMenuBarItem(const QStyleOptionMenuItem& item, QPainter& painter) {
    if (has(&item, QStyle::State_Selected)) {
        paintBox(painter, item.rect, theme().border, theme().border, 4);
    }
    painter.setPen(theme().text);
    painter.drawText(item.rect, Qt::AlignCenter | Qt::TextHideMnemonic, item.text);
}

} // namespace

FlatStyle::FlatStyle() : QProxyStyle("Fusion") {}

QRect FlatStyle::indent(const QRect& cell, int column, Qt::Alignment alignment) {
    return column > 0 && alignment.testFlag(Qt::AlignLeft) ? cell.adjusted(8, 0, 0, 0) : cell;
}

void FlatStyle::drawPrimitive(PrimitiveElement element, const QStyleOption* option,
                              QPainter* painter, const QWidget* widget) const {
    switch (element) {
    case PE_PanelButtonCommand:
    case PE_PanelButtonTool:
        return paintButton(option, *painter, isPrimary(option, widget));
    case PE_PanelLineEdit: {
        const auto* frame = qstyleoption_cast<const QStyleOptionFrame*>(option);
        const QWidget* owner = widget != nullptr ? widget->parentWidget() : nullptr;
        if (frame != nullptr && frame->lineWidth > 0) {
            paintField(option, *painter);
        } else if (qobject_cast<const QAbstractSpinBox*>(owner) == nullptr &&
                   qobject_cast<const QComboBox*>(owner) == nullptr) {
            painter->fillRect(option->rect, theme().card);
        }
        return;
    }
    case PE_IndicatorCheckBox:
    case PE_IndicatorItemViewItemCheck: {
        const Qt::CheckState unticked =
            has(option, State_NoChange) ? Qt::PartiallyChecked : Qt::Unchecked;
        return paintCheckBox(*painter, option->rect, has(option, State_On) ? Qt::Checked : unticked,
                             has(option, State_Enabled), has(option, State_MouseOver));
    }
    case PE_IndicatorBranch:
        if (has(option, State_Children)) {
            paintArrow(option, *painter, option->rect,
                       has(option, State_Open) ? Qt::DownArrow : Qt::RightArrow);
        }
        return;
    case PE_IndicatorArrowDown:
        return paintArrow(option, *painter, option->rect, Qt::DownArrow);
    case PE_IndicatorArrowLeft:
        return paintArrow(option, *painter, option->rect, Qt::LeftArrow);
    case PE_IndicatorArrowRight:
        return paintArrow(option, *painter, option->rect, Qt::RightArrow);
    case PE_Frame:
    case PE_FrameMenu:
    case PE_FrameGroupBox:
        return paintBox(*painter, option->rect, Qt::transparent, theme().border, 0);
    case PE_PanelMenu:
    case PE_PanelTipLabel:
        return paintBox(*painter, option->rect, theme().card, theme().border, 0);
    case PE_PanelScrollAreaCorner:
        return painter->fillRect(option->rect, theme().card);
    case PE_FrameStatusBarItem:
    case PE_FrameTabBarBase:
    case PE_FrameTabWidget:
    case PE_IndicatorDockWidgetResizeHandle:
    case PE_IndicatorToolBarSeparator:
        return;
    default:
        QProxyStyle::drawPrimitive(element, option, painter, widget);
    }
}

void FlatStyle::drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                            const QWidget* widget) const {
    switch (element) {
    case CE_PushButtonLabel: {
        QStyleOptionButton button = *static_cast<const QStyleOptionButton*>(option);
        if (isPrimary(option, widget)) {
            button.palette.setColor(QPalette::ButtonText, Qt::white);
        }
        return QProxyStyle::drawControl(element, &button, painter, widget);
    }
    case CE_ComboBoxLabel: {
        QStyleOptionComboBox box = *static_cast<const QStyleOptionComboBox*>(option);
        const QRect room = subControlRect(CC_ComboBox, &box, SC_ComboBoxEditField, widget);
        box.currentText = box.fontMetrics.elidedText(box.currentText, Qt::ElideRight, room.width());
        return QProxyStyle::drawControl(element, &box, painter, widget);
    }
    case CE_HeaderLabel: {
        const auto& header = *static_cast<const QStyleOptionHeader*>(option);
        painter->save();
        painter->setFont(smallFont());
        painter->setPen(theme().muted);
        const bool indented = widget != nullptr && widget->property(kIndented).toBool();
        const QRect room =
            indented ? indent(header.rect, header.section, header.textAlignment) : header.rect;
        painter->drawText(
            room, static_cast<int>(header.textAlignment | Qt::AlignVCenter),
            painter->fontMetrics().elidedText(header.text, Qt::ElideRight, room.width()));
        return painter->restore();
    }
    case CE_HeaderSection:
    case CE_HeaderEmptyArea:
        return painter->fillRect(option->rect, theme().card);
    case CE_TabBarTab:
        return paintTab(*static_cast<const QStyleOptionTab*>(option), *painter);
    case CE_ProgressBar:
        return paintProgress(*static_cast<const QStyleOptionProgressBar*>(option), *painter);
    case CE_MenuBarItem:
        return paintMenuBarItem(*static_cast<const QStyleOptionMenuItem*>(option), *painter);
    case CE_MenuItem:
        if (static_cast<const QStyleOptionMenuItem*>(option)->menuItemType !=
            QStyleOptionMenuItem::Separator) {
            break;
        }
        return painter->fillRect(option->rect.left(), option->rect.center().y(),
                                 option->rect.width(), 1, theme().grid);
    case CE_MenuBarEmptyArea:
    case CE_Splitter:
    case CE_ToolBar:
        return;
    default:
        break;
    }
    QProxyStyle::drawControl(element, option, painter, widget);
}

void FlatStyle::drawComplexControl(ComplexControl control, const QStyleOptionComplex* option,
                                   QPainter* painter, const QWidget* widget) const {
    const auto part = [&](SubControl which) {
        return subControlRect(control, option, which, widget);
    };
    switch (control) {
    case CC_ComboBox:
        if (static_cast<const QStyleOptionComboBox*>(option)->editable) {
            paintField(option, *painter);
        } else {
            paintButton(option, *painter, false);
        }
        return paintArrow(option, *painter, part(SC_ComboBoxArrow), Qt::DownArrow);
    case CC_SpinBox:
        paintField(option, *painter);
        if (static_cast<const QStyleOptionSpinBox*>(option)->buttonSymbols !=
            QAbstractSpinBox::NoButtons) {
            paintArrow(option, *painter, part(SC_SpinBoxUp).translated(0, 1), Qt::UpArrow);
            paintArrow(option, *painter, part(SC_SpinBoxDown).translated(0, -1), Qt::DownArrow);
        }
        return;
    case CC_ScrollBar: {
        const QColor thumb =
            mixed(theme().muted, theme().card, has(option, State_MouseOver) ? 0.3 : 0.6);
        painter->fillRect(option->rect, theme().card);
        return paintBox(*painter, part(SC_ScrollBarSlider).adjusted(2, 2, -2, -2), thumb, thumb, 3);
    }
    case CC_Slider: {
        const QRectF groove = part(SC_SliderGroove);
        const QPointF handle = QRectF(part(SC_SliderHandle)).center();
        const QColor knob = has(option, State_Enabled) ? theme().accent : theme().border;
        if (!has(option, State_Horizontal)) {
            break;
        }
        paintBox(*painter, QRectF(groove.left(), handle.y() - 2, groove.width(), 4), theme().border,
                 theme().border, 2);
        return paintBox(*painter, QRectF(handle - QPointF(6, 6), QSizeF(12, 12)), knob,
                        has(option, State_HasFocus) ? theme().text : knob, 6);
    }
    default:
        break;
    }
    QProxyStyle::drawComplexControl(control, option, painter, widget);
}

QSize FlatStyle::sizeFromContents(ContentsType type, const QStyleOption* option,
                                  const QSize& contents, const QWidget* widget) const {
    const QSize size = QProxyStyle::sizeFromContents(type, option, contents, widget);
    switch (type) {
    case CT_PushButton:
        return QSize(contents.width() + 24, size.height()).expandedTo({56, kControlHeight});
    case CT_ComboBox:
    case CT_LineEdit:
    case CT_SpinBox:
        return {size.width() + 2 * kTextInset,
                std::max(option->fontMetrics.height() + 8, kControlHeight)};
    case CT_ItemViewItem:
    case CT_HeaderSection:
        return size.expandedTo({0, option->fontMetrics.height() + 8});
    case CT_TabBarTab: {
        const QString text = static_cast<const QStyleOptionTab*>(option)->text;
        const QFontMetrics bold(headingFont());
        return {bold.horizontalAdvance(text) + 20, bold.height() + 18};
    }
    case CT_MenuItem:
        return size.height() > option->fontMetrics.height() ? size + QSize(8, 4)
                                                            : size + QSize(0, 6);
    default:
        return size;
    }
}

QRect FlatStyle::subElementRect(SubElement element, const QStyleOption* option,
                                const QWidget* widget) const {
    const QRect rect = QProxyStyle::subElementRect(element, option, widget);
    const auto* frame = qstyleoption_cast<const QStyleOptionFrame*>(option);
    if (element == SE_LineEditContents && frame != nullptr && frame->lineWidth > 0) {
        return rect.adjusted(kTextInset, 0, -kTextInset, 0);
    }
    // A button shows the focus in its outline.
    return element == SE_PushButtonFocusRect ? QRect() : rect;
}

QRect FlatStyle::subControlRect(ComplexControl control, const QStyleOptionComplex* option,
                                SubControl part, const QWidget* widget) const {
    if (control == CC_ScrollBar) {
        return QCommonStyle::subControlRect(control, option, part, widget); // NOLINT: no arrows
    }
    const QRect rect = QProxyStyle::subControlRect(control, option, part, widget);
    const bool text = (control == CC_ComboBox && part == SC_ComboBoxEditField) ||
                      (control == CC_SpinBox && part == SC_SpinBoxEditField);
    return text ? rect.adjusted(kTextInset - 1, 0, 0, 0) : rect;
}

int FlatStyle::pixelMetric(PixelMetric metric, const QStyleOption* option,
                           const QWidget* widget) const {
    switch (metric) {
    case PM_IndicatorWidth:
    case PM_IndicatorHeight:
        return 15;
    case PM_ScrollBarExtent:
        return 10;
    case PM_DockWidgetSeparatorExtent:
    case PM_SplitterWidth:
        return 8;
    case PM_HeaderMargin:
    case PM_ToolBarItemMargin:
    case PM_MenuVMargin:
    case PM_ToolTipLabelFrameWidth:
        return 4;
    case PM_ToolBarItemSpacing:
    case PM_MenuBarHMargin:
        return 6;
    case PM_MenuBarVMargin:
    case PM_ToolBarFrameWidth:
    case PM_TabBarBaseOverlap:
    case PM_TabBarTabOverlap:
        return 0;
    default:
        return QProxyStyle::pixelMetric(metric, option, widget);
    }
}

int FlatStyle::styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                         QStyleHintReturn* result) const {
    switch (hint) {
    case SH_ComboBox_Popup:
    case SH_DialogButtonBox_ButtonsHaveIcons:
    case SH_EtchDisabledText:
    case SH_UnderlineShortcut:
        return 0;
    case SH_Table_GridLineColor:
        return static_cast<int>(theme().grid.rgba());
    default:
        return QProxyStyle::styleHint(hint, option, widget, result);
    }
}

} // namespace thaw
