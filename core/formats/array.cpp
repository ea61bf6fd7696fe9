#include "core/formats/array.h"

#include "core/base/memory.h"
#include "core/base/text.h"

#include <algorithm>
#include <bit>

namespace thaw {

namespace {

constexpr std::size_t kElementsAtOnce = 1U << 18;

Array::Storage storageFor(ElementType type, bool exact) {
    if (exact && type.size > (type.whole() ? 2 : 4)) {
        return Array::Storage::Double;
    }
    if (type.size > 1) {
        return Array::Storage::Float;
    }
    return type.kind == ElementType::Kind::Signed ? Array::Storage::SignedByte
                                                  : Array::Storage::Byte;
}

void requireRoom(const Shape& shape, Array::Storage storage, int copies, const Place& place) {
    const double each = storage == Array::Storage::Double  ? sizeof(double)
                        : storage == Array::Storage::Float ? sizeof(float)
                                                           : 1;
    requireMemory(static_cast<double>(elementCount(shape)) * each * copies, place,
                  fmt::format("an array of shape {}", shapeText(shape)));
}

template <typename Elements>
void toRowMajor(Elements& elements, const Shape& shape) {
    Shape strides(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        strides[axis] = elementCount(shape, 0, axis);
    }
    Elements ordered(elements.size());
    Shape counter(shape.size());
    Index from = 0;
    for (auto& element : ordered) {
        element = elements[static_cast<std::size_t>(from)];
        for (std::size_t axis = shape.size(); axis-- > 0;) {
            from += strides[axis];
            if (++counter[axis] < shape[axis]) {
                break;
            }
            from -= strides[axis] * shape[axis];
            counter[axis] = 0;
        }
    }
    elements = std::move(ordered);
}

[[noreturn]] void failCutOff(const ByteSource& source, const ArrayHeader& header,
                             std::uint64_t bytesFound) {
    fail(source.place(), "is cut off: its shape {} needs {} numbers, found {}",
         shapeText(header.shape), grouped(elementCount(header.shape)),
         grouped(static_cast<Index>(bytesFound / header.type.size)));
}

double wideNumber(ElementType type, std::string_view bytes) {
    const std::uint64_t bits = type.bigEndian ? bigEndian(bytes) : littleEndian(bytes);
    if (type.kind == ElementType::Kind::Signed) {
        return type.size == 4 ? static_cast<std::int32_t>(bits)
                              : static_cast<double>(static_cast<std::int64_t>(bits));
    }
    return type.whole() ? static_cast<double>(bits) : std::bit_cast<double>(bits);
}

void append(Array& array, ElementType type, const std::string& piece) {
    if (array.storage == Array::Storage::Float) {
        const std::size_t held = array.floats.size();
        array.floats.resize(held + piece.size() / type.size);
        convertToFloats(type, piece.data(), piece.size() / type.size, array.floats.data() + held);
    } else if (array.storage == Array::Storage::Double) {
        for (std::size_t at = 0; at < piece.size(); at += type.size) {
            array.doubles.push_back(
                wideNumber(type, std::string_view(piece).substr(at, type.size)));
        }
    } else if (type.kind == ElementType::Kind::Bool) {
        std::ranges::transform(piece, std::back_inserter(array.bytes),
                               [](char flag) { return flag != 0; });
    } else {
        const auto* first = reinterpret_cast<const std::uint8_t*>(piece.data());
        array.bytes.insert(array.bytes.end(), first, first + piece.size());
    }
}

} // namespace

Array Array::of(Tensor tensor) {
    return {.shape = std::move(tensor.shape), .floats = std::move(tensor.values)};
}

Array Array::zeros(const Shape& shape, Storage storage, const Place& place) {
    requireRoom(shape, storage, 1, place);
    const auto count = static_cast<std::size_t>(elementCount(shape));
    const bool narrow = storage == Storage::Byte || storage == Storage::SignedByte;
    return {shape,
            storage,
            narrow,
            Floats(storage == Storage::Float ? count : 0),
            std::vector<std::uint8_t>(narrow ? count : 0),
            std::vector<double>(storage == Storage::Double ? count : 0)};
}

float Array::at(Index position) const {
    const auto i = static_cast<std::size_t>(position);
    if (storage == Storage::Float) {
        return floats[i];
    }
    if (storage == Storage::Double) {
        return static_cast<float>(doubles[i]);
    }
    return storage == Storage::Byte ? static_cast<float>(bytes[i])
                                    : static_cast<float>(static_cast<std::int8_t>(bytes[i]));
}

Tensor Array::toTensor() && {
    if (storage != Storage::Float) {
        requireRoom(shape, Storage::Float, 1, {});
        floats.resize(bytes.size() + doubles.size());
        for (std::size_t i = 0; i < floats.size(); ++i) {
            floats[i] = at(static_cast<Index>(i));
        }
    }
    return {std::move(shape), std::move(floats)};
}

Array readElements(ByteSource& source, const ArrayHeader& header, const Progress& progress) {
    const ElementType type = header.type;
    const auto count = static_cast<std::size_t>(elementCount(header.shape));
    if (const auto left = source.left(); left && *left / type.size < count) {
        failCutOff(source, header, *left);
    }
    Array array{header.shape, storageFor(type, header.exact), type.whole()};
    const auto withElements = [&](const auto& use) {
        array.storage == Array::Storage::Float    ? use(array.floats)
        : array.storage == Array::Storage::Double ? use(array.doubles)
                                                  : use(array.bytes);
    };
    const bool reordered = header.columnMajor && header.shape.size() > 1 && count > 0;
    requireRoom(array.shape, array.storage, reordered ? 2 : 1, source.place());
    withElements([&](auto& elements) { elements.reserve(count); });

    const std::string task = readingTask(source.place().file);
    const bool asStored =
        type.kind == ElementType::Kind::Float && type.size == sizeof(float) && !type.bigEndian;
    std::string piece;
    for (std::size_t done = 0; done < count; done += kElementsAtOnce) {
        progress.report(task, static_cast<double>(done) / static_cast<double>(count));
        const std::size_t size = std::min(kElementsAtOnce, count - done) * type.size;
        asStored ? array.floats.resize(done + size / type.size) : piece.resize(size);
        char* into = asStored ? reinterpret_cast<char*>(&array.floats[done]) : piece.data();
        if (const std::size_t got = source.read(into, size); got < size) {
            failCutOff(source, header, done * type.size + got);
        }
        if (!asStored) {
            append(array, type, piece);
        }
    }
    if (reordered) {
        withElements([&](auto& elements) { toRowMajor(elements, array.shape); });
    }
    return array;
}

void requireEnd(ByteSource& source) {
    if (!source.peek(1).empty()) {
        fail(source.place(), "goes on after the numbers that its header announces");
    }
}

std::string_view rawBytes(const Tensor& tensor) {
    return {reinterpret_cast<const char*>(tensor.data()), tensor.values.size() * sizeof(float)};
}

std::string readingTask(const std::filesystem::path& file) {
    return "Reading " + (file.has_filename() ? file : file.parent_path()).filename().string();
}

} // namespace thaw
