#include "core/formats/element_type.h"

#include <Eigen/Core>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace thaw {

namespace {

static_assert(std::endian::native == std::endian::little, "floats are written as they are held");

template <typename Stored>
float roundedToFloat(Stored number) {
    return static_cast<float>(number);
}

float fromFlag(std::uint8_t flag) {
    return flag != 0 ? 1 : 0;
}

template <typename Stored, float (*Convert)(Stored) = roundedToFloat<Stored>>
void convertEach(bool swapped, const char* bytes, std::size_t count, float* out) {
    std::array<char, sizeof(Stored)> one{};
    for (std::size_t i = 0; i < count; ++i) {
        std::memcpy(one.data(), bytes + i * one.size(), one.size());
        if (swapped) {
            std::ranges::reverse(one);
        }
        out[i] = Convert(std::bit_cast<Stored>(one));
    }
}

using Converter = void (*)(bool, const char*, std::size_t, float*);

Converter converterFor(ElementType type) {
    const auto width = static_cast<std::size_t>(std::countr_zero(type.size));
    switch (type.kind) {
    case ElementType::Kind::Bool:
        return convertEach<std::uint8_t, fromFlag>;
    case ElementType::Kind::Signed:
        return std::array<Converter, 4>{convertEach<std::int8_t>, convertEach<std::int16_t>,
                                        convertEach<std::int32_t>, convertEach<std::int64_t>}
            .at(width);
    case ElementType::Kind::Unsigned:
        return std::array<Converter, 4>{convertEach<std::uint8_t>, convertEach<std::uint16_t>,
                                        convertEach<std::uint32_t>, convertEach<std::uint64_t>}
            .at(width);
    case ElementType::Kind::Float:
        return std::array<Converter, 3>{convertEach<std::uint16_t, fromHalf>, convertEach<float>,
                                        convertEach<double>}
            .at(width - 1);
    case ElementType::Kind::BrainFloat:
        break;
    }
    return convertEach<std::uint16_t, fromBrainFloat>;
}

} // namespace

float fromHalf(std::uint16_t half) {
    return Eigen::numext::bit_cast<Eigen::half>(half);
}

float fromBrainFloat(std::uint16_t upper) {
    return Eigen::numext::bit_cast<Eigen::bfloat16>(upper);
}

void convertToFloats(ElementType type, const char* bytes, std::size_t count, float* out) {
    if (type.kind == ElementType::Kind::Float && type.size == sizeof(float) && !type.bigEndian) {
        std::copy_n(bytes, count * sizeof(float), reinterpret_cast<char*>(out));
    } else {
        converterFor(type)(type.bigEndian, bytes, count, out);
    }
}

} // namespace thaw
