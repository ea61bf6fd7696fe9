#pragma once

#include <QColor>
#include <QFont>

#include <cstddef>

namespace thaw {

/// The colours of the window. Read them when painting, and never keep them: every widget gets a
/// QEvent::PaletteChange when they change.
struct Theme {
    bool dark = false;
    QColor window; ///< Behind the cards.
    QColor card;   ///< Behind panels and plots.
    QColor border; ///< Around cards and controls.
    QColor grid;   ///< Grid lines and empty lanes.
    QColor text;
    QColor muted;      ///< Headings, axis labels, hints.
    QColor accent;     ///< Fills ticked boxes and the main button.
    QColor link;       ///< The accent as text or a thin line: "Frozen", markers of commands.
    QColor frozenRow;  ///< Behind a frozen row.
    QColor frozenLane; ///< A frozen stretch of the timeline.
    QColor good;       ///< "Training".
    QColor warning;
    QColor danger;

    /// The colour of `Outline::submodels[index]`, safe for the colour-blind. Past the first eight
    /// the hues come again in other shades.
    QColor submodel(std::size_t index) const;

    /// For curves that belong to no submodel, such as losses.
    QColor series(std::size_t index) const;

    /// Of the first, second and further runs that are drawn over the open one, from 1.
    QColor overlay(std::size_t number) const;

    /// For a curve while it is switched off.
    QColor pale(const QColor& color) const;
};

const Theme& theme();

/// For figures, which go on paper whatever the window looks like.
const Theme& lightTheme();

enum class Appearance { System, Light, Dark };

/// Gives the application its style, font and palette. It may be called again at any time.
void applyTheme(Appearance appearance);

/// `from` with `share` of `to` mixed in.
QColor mixed(const QColor& from, const QColor& to, double share);

/// Black or white, whichever is easier to read on `background`.
QColor textOn(const QColor& background);

/// The application's font, semibold.
QFont headingFont();

/// The application's font, a little smaller.
QFont smallFont();

} // namespace thaw
