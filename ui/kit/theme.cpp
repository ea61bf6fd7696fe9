#include "ui/kit/theme.h"

#include "ui/kit/flat_style.h"

#include <QApplication>
#include <QFontDatabase>
#include <QPalette>
#include <QToolTip>

#include <array>

namespace thaw {
namespace {

const Theme* currentTheme = nullptr;

const Theme& darkTheme() {
    static const Theme kDark{.dark = true,
                             .window = QColor(0x14171C),
                             .card = QColor(0x1E222A),
                             .border = QColor(0x373E4A),
                             .grid = QColor(0x2B303A),
                             .text = QColor(0xE5E8ED),
                             .muted = QColor(0x9AA3B2),
                             .accent = QColor(0x3672F0),
                             .link = QColor(0x82AEFF),
                             .frozenRow = QColor(0x22324D),
                             .frozenLane = QColor(0x34507E),
                             .good = QColor(0x4CCB98),
                             .warning = QColor(0xF0B44C),
                             .danger = QColor(0xFF8078)};
    return kDark;
}

QPalette paletteOf(const Theme& colors) {
    QPalette palette(colors.card, colors.window);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText,
                            QPalette::ToolTipText, QPalette::HighlightedText}) {
        palette.setColor(role, colors.text);
        palette.setColor(QPalette::Disabled, role, mixed(colors.muted, colors.card, 0.3));
    }
    palette.setColor(QPalette::Base, colors.card);
    palette.setColor(QPalette::AlternateBase, mixed(colors.card, colors.grid, 0.5));
    palette.setColor(QPalette::ToolTipBase, colors.card);
    palette.setColor(QPalette::PlaceholderText, colors.muted);
    palette.setColor(QPalette::Highlight,
                     mixed(colors.card, colors.accent, colors.dark ? 0.35 : 0.22));
    palette.setColor(QPalette::Link, colors.link);
    palette.setColor(QPalette::LinkVisited, colors.link);
    palette.setColor(QPalette::Mid, colors.border);
    return palette;
}

template <std::size_t Count>
QColor shadeOf(const std::array<QRgb, Count>& hues, std::size_t index, const Theme& colors) {
    const QColor hue(hues[index % Count]);
    constexpr std::array kTowardsText{0.0, 0.4, -0.35};
    const double share = kTowardsText[index / Count % kTowardsText.size()];
    return share >= 0 ? mixed(hue, colors.text, share) : mixed(hue, colors.card, -share);
}

} // namespace

QColor Theme::submodel(std::size_t index) const {
    // Okabe and Ito's palette, with violet and olive in place of its yellow and black.
    constexpr std::array<QRgb, 8> kLight{0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7,
                                         0x56B4E9, 0xD55E00, 0x6A51A3, 0x8C8C2B};
    constexpr std::array<QRgb, 8> kDark{0x2F92DB, 0xE9A820, 0x1DB98C, 0xDB8DB9,
                                        0x8FD3F7, 0xEE7A2E, 0xA08BE0, 0xC9C455};
    return shadeOf(dark ? kDark : kLight, index, *this);
}

QColor Theme::series(std::size_t index) const {
    constexpr std::array<QRgb, 7> kLight{0x374151, 0xD55E00, 0x56B4E9, 0x6A51A3,
                                         0x8C8C2B, 0xAA3377, 0x2A9D8F};
    constexpr std::array<QRgb, 7> kDark{0xD5DAE3, 0xEE7A2E, 0x6FC3F2, 0xA08BE0,
                                        0xC9C455, 0xE36FAE, 0x4CC4B4};
    return shadeOf(dark ? kDark : kLight, index, *this);
}

QColor Theme::overlay(std::size_t number) const {
    // Hues that neither the first submodels nor the first losses have.
    constexpr std::array<QRgb, 5> kLight{0xB517C9, 0x00A6B8, 0x5FA800, 0x8A5A2B, 0xE11D48};
    constexpr std::array<QRgb, 5> kDark{0xDD7BF0, 0x3DD9EB, 0x9BDB3C, 0xC79A6B, 0xFF6B86};
    return shadeOf(dark ? kDark : kLight, number - 1, *this);
}

QColor Theme::pale(const QColor& color) const {
    return mixed(color, card, 0.55);
}

const Theme& lightTheme() {
    static const Theme kLight{.dark = false,
                              .window = QColor(0xF3F4F6),
                              .card = QColor(0xFFFFFF),
                              .border = QColor(0xD8DCE2),
                              .grid = QColor(0xEBEDF1),
                              .text = QColor(0x1F2937),
                              .muted = QColor(0x667080),
                              .accent = QColor(0x2563EB),
                              .link = QColor(0x1D55D8),
                              .frozenRow = QColor(0xE4EEFB),
                              .frozenLane = QColor(0xBCD5F5),
                              .good = QColor(0x067A55),
                              .warning = QColor(0xA85A00),
                              .danger = QColor(0xC42B2B)};
    return kLight;
}

const Theme& theme() {
    return currentTheme != nullptr ? *currentTheme : lightTheme();
}

void applyTheme(Appearance appearance) {
    // The desktop's palette can be seen only until it is first replaced.
    static const bool kSystemIsDark = QApplication::palette().window().color().lightness() < 128;
    const bool dark =
        appearance == Appearance::System ? kSystemIsDark : appearance == Appearance::Dark;
    const bool first = currentTheme == nullptr;
    currentTheme = dark ? &darkTheme() : &lightTheme();
    if (first) {
        QApplication::setStyle(new FlatStyle);
        QFont font = QApplication::font();
        if (QFontDatabase::hasFamily("Inter")) {
            font.setFamilies({"Inter"});
        }
        font.setPointSizeF(std::max(font.pointSizeF(), 9.5));
        QApplication::setFont(font);
    }
    const QPalette palette = paletteOf(theme());
    QApplication::setPalette(palette);
    QToolTip::setPalette(palette);
}

QColor mixed(const QColor& from, const QColor& to, double share) {
    const auto between = [share](int a, int b) { return qRound(a + (b - a) * share); };
    return {between(from.red(), to.red()), between(from.green(), to.green()),
            between(from.blue(), to.blue())};
}

QColor textOn(const QColor& background) {
    constexpr int kLightestUnderWhite = 150;
    const int brightness =
        (background.red() * 299 + background.green() * 587 + background.blue() * 114) / 1000;
    return brightness > kLightestUnderWhite ? QColor(0x111827) : QColor(Qt::white);
}

QFont headingFont() {
    QFont font = QApplication::font();
    font.setWeight(QFont::DemiBold);
    return font;
}

QFont smallFont() {
    QFont font = QApplication::font();
    font.setPointSizeF(font.pointSizeF() * 0.92);
    return font;
}

} // namespace thaw
