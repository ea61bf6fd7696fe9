#include "core/engine/layers/casts.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace thaw {

namespace {

template <int Bits, bool Signed>
double asWhole(double x) {
    const double period = std::ldexp(1.0, Bits);
    const double whole = std::trunc(x);
    return whole - period * std::floor(whole / period + (Signed ? 0.5 : 0));
}

/// To a float with this many digits, whose largest exponent is `Top`.
template <int Digits, int Top>
double asShortFloat(double x) {
    if (!std::isfinite(x) || x == 0) {
        return x;
    }
    const double step = std::ldexp(1.0, std::max(std::ilogb(x), 1 - Top) + 1 - Digits);
    const double rounded = std::rint(x / step) * step;
    return std::abs(rounded) < std::ldexp(1.0, Top + 1) ? rounded : std::copysign(HUGE_VAL, x);
}

} // namespace

const Names& castTypes() {
    static const Names kTypes{"integer", "int8", "uint8", "int16", "uint16", "float16", "bfloat16"};
    return kTypes;
}

NumberFunction castTo(std::string_view type) {
    static const std::map<std::string_view, NumberFunction> kCasts{
        {"integer", [](double x) { return std::trunc(x); }},
        {"int8", asWhole<8, true>},
        {"uint8", asWhole<8, false>},
        {"int16", asWhole<16, true>},
        {"uint16", asWhole<16, false>},
        {"float16", asShortFloat<11, 15>},
        {"bfloat16", asShortFloat<8, 127>}};
    return kCasts.at(type);
}

NumberFunction roundingOf(std::string_view mode) {
    static const std::map<std::string_view, NumberFunction> kModes{
        {"nearest", [](double x) { return std::rint(x); }},
        {"down", [](double x) { return std::floor(x); }},
        {"up", [](double x) { return std::ceil(x); }}};
    return kModes.at(mode);
}

} // namespace thaw
