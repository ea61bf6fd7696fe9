#include "core/engine/layers/window.h"

namespace thaw {

namespace {

constexpr Index kMostWindow = Index{1} << 20;

/// Pads so that the output is the input over the stride, rounded up; an odd pixel goes after.
void padForSameSize(WindowAxis& axis) {
    const Index outputs = piecesOf(axis.input, axis.stride);
    const Index total = std::max<Index>((outputs - 1) * axis.stride + axis.span() - axis.input, 0);
    axis.before = total / 2;
    axis.after = total - axis.before;
}

} // namespace

Window Window::read(const LayerSetup& setup, int dimensions) {
    const std::size_t rank = dimensions + 2;
    const Shape& input = setup.inputWithAxes(
        rank, rank, dimensions == 1 ? "batch, channels, length" : "batch, channels, height, width");
    Window window{.dimensions = dimensions};
    const auto kernel = window.readPair(setup, "kernel", 1);
    const auto stride = window.readPair(setup, "stride", 1);
    const auto dilation = setup.takes("dilation") ? window.readPair(setup, "dilation", 1)
                                                  : std::array<Index, 2>{1, 1};
    const Value* padding = setup.table().find("padding");
    const bool named = padding != nullptr && padding->isString();
    const auto sides = named ? std::array<Index, 2>{} : window.readPair(setup, "padding", 0);
    for (std::size_t i = 2 - dimensions; i < 2; ++i) {
        window.axes[i] = {input[rank - 2 + i], 1,        kernel[i], stride[i],
                          dilation[i],         sides[i], sides[i]};
        if (named && padding->asChoice({"same", "valid"}) == "same") {
            padForSameSize(window.axes[i]);
        }
    }
    return window;
}

std::array<Index, 2> Window::readPair(const LayerSetup& setup, std::string_view key,
                                      Index least) const {
    const Value value = setup.setting(key);
    const Shape given = value.asIntegers(least, kMostWindow);
    if (given.size() != 1 && std::ssize(given) != dimensions) {
        value.reject(dimensions == 1 ? "one whole number" : "one whole number, or a list of two");
    }
    return {dimensions == 1 ? least : given.front(), given.back()};
}

void Window::slide(bool overhang) {
    for (WindowAxis& axis : axes) {
        const Index room = axis.input + axis.before + axis.after - axis.span();
        if (room < 0) {
            fail({}, "its window spans {}, but its input has only {} there, padding included",
                 axis.span(), axis.input + axis.before + axis.after);
        }
        axis.output = room / axis.stride + 1;
        if (overhang && room % axis.stride != 0 &&
            axis.output * axis.stride < axis.input + axis.before) {
            ++axis.output;
        }
    }
}

Shape Window::shape(Index first, Index second, Index WindowAxis::* member) const {
    return dimensions == 1 ? Shape{first, second, axes[1].*member}
                           : Shape{first, second, axes[0].*member, axes[1].*member};
}

std::string Window::kernelText() const {
    return dimensions == 1 ? std::to_string(axes[1].kernel)
                           : fmt::format("{}×{}", axes[0].kernel, axes[1].kernel);
}

} // namespace thaw
