#pragma once

#include <QProxyStyle>

namespace thaw {

/// Fusion's layout with flat, rounded controls in the colours of the theme.
class FlatStyle : public QProxyStyle {
public:
    static constexpr int kRadius = 6;
    /// A property of buttons.
    static constexpr const char* kPrimary = "primary";
    /// A property of headers that use `indent`.
    static constexpr const char* kIndented = "indented";

    FlatStyle();

    /// Keeps text that is set left apart from the numbers in the column before it.
    static QRect indent(const QRect& cell, int column, Qt::Alignment alignment);

    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override;
    void drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override;
    void drawComplexControl(ComplexControl control, const QStyleOptionComplex* option,
                            QPainter* painter, const QWidget* widget) const override;
    QSize sizeFromContents(ContentsType type, const QStyleOption* option, const QSize& contents,
                           const QWidget* widget) const override;
    QRect subElementRect(SubElement element, const QStyleOption* option,
                         const QWidget* widget) const override;
    QRect subControlRect(ComplexControl control, const QStyleOptionComplex* option, SubControl part,
                         const QWidget* widget) const override;
    int pixelMetric(PixelMetric metric, const QStyleOption* option,
                    const QWidget* widget) const override;
    int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                  QStyleHintReturn* result) const override;
};

} // namespace thaw
