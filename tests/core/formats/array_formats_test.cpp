#include "core/base/files.h"
#include "core/formats/array_file.h"
#include "core/formats/npy.h"
#include "core/formats/npz.h"
#include "tests/support/array_bytes.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"
#include "tests/support/tensor_files.h"

#include <QTest>

#include <zip.h>
#include <zlib.h>

using namespace thaw;
using namespace thaw::test;
using namespace std::string_literals;

namespace {

Array arrayIn(const std::string& bytes) {
    MemorySource source(bytes, {"a.npy"});
    return readArray(source);
}

Floats numbersIn(const std::string& bytes) {
    return arrayIn(bytes).toTensor().values;
}

TensorFile tensorsIn(const std::string& header, const std::string& numbers) {
    const std::string bytes = littleEndianBytes(header.size(), 8) + header + numbers;
    const Scratch scratch;
    return readSafetensors(scratch.write("w.safetensors", bytes));
}

template <typename Number>
void checkBothByteOrders(const std::string& type, const std::vector<Number>& numbers) {
    for (const bool big : {false, true}) {
        QCOMPARE(numbersIn(npyBytes((big ? ">" : "<") + type, "(3,)", bytesOf(numbers, big))),
                 Floats(numbers.begin(), numbers.end()));
    }
}

} // namespace

class ArrayFormatsTest : public QObject {
    Q_OBJECT

private slots:
    void npyTypesReadInEitherByteOrder() {
        checkBothByteOrders<std::int8_t>("i1", {-128, 0, 127});
        checkBothByteOrders<std::uint8_t>("u1", {0, 128, 255});
        checkBothByteOrders<std::int16_t>("i2", {-300, 1, 300});
        checkBothByteOrders<std::uint16_t>("u2", {0, 256, 65535});
        checkBothByteOrders<std::int32_t>("i4", {-70000, 1, 16777215});
        checkBothByteOrders<std::uint32_t>("u4", {0, 1, 4000000000});
        checkBothByteOrders<std::int64_t>("i8", {-5, 1, 1LL << 40});
        checkBothByteOrders<std::uint64_t>("u8", {0, 1, 1ULL << 63});
        checkBothByteOrders<float>("f4", {-0.1F, 1e30F, 1e-40F});
        checkBothByteOrders<double>("f8", {-0.1, 1e30, 3});
        QCOMPARE(numbersIn(npyBytes("|b1", "(3,)", "\0\1\7"s)), Floats({0, 1, 1}));
        QCOMPARE(numbersIn(npyBytes(">f2", "(4,)",
                                    bytesOf<std::uint16_t>({0x3C00, 0xC100, 1, 0x7BFF}, true))),
                 Floats({1, -2.5, 0x1p-24F, 65504}));
    }

    void bytesStayBytes() {
        const Array array = arrayIn(npyBytes("|u1", "(2L, 2L)", "abcd", false, 3));
        QCOMPARE(array.shape, Shape({2, 2}));
        QCOMPARE(array.bytes.size(), 4U);
        QVERIFY(array.floats.empty());
    }

    void fortranOrderBecomesRowMajor() {
        const std::vector<float> stored{0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11};
        QCOMPARE(numbersIn(npyBytes("<f4", "(2, 3, 2)", bytesOf(stored), true)),
                 Floats({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
    }

    void writtenNpyReadsBack() {
        const Scratch scratch;
        for (const Tensor& tensor : {Tensor{{2, 1}, {1.5, -0.0F}}, Tensor{{1}, {7}}}) {
            writeNpy(scratch / "a.npy", tensor);
            QVERIFY(readArray(scratch / "a.npy").toTensor() == tensor);
            QCOMPARE((file_size(scratch / "a.npy") - rawBytes(tensor).size()) % 64, 0U);
        }
    }

    void badNpyIsNamed() {
        const auto problem = [](const std::string& bytes) {
            return errorOf([&] { arrayIn(bytes); });
        };
        VERIFY_CONTAINS(problem(npyBytes("|O", "(1,)", "")), "a.npy: holds Python objects");
        VERIFY_CONTAINS(problem(npyBytes("<U5", "(1,)", "")), "holds text");
        VERIFY_CONTAINS(problem(npyBytes("<f4", "(-1,)", "")), "no valid \"shape\"");
        VERIFY_CONTAINS(problem(npyBytes("<f8", "(4000000000, 4000000000)", "")), "is cut off");
        VERIFY_CONTAINS(problem(npyBytes("|u1", "(1,)", "ab")), "goes on after");
        const std::string whole = npyBytes("<i2", "(2,)", "abcd");
        for (std::size_t kept = 1; kept < whole.size(); ++kept) {
            VERIFY_CONTAINS(problem(whole.substr(0, kept)), "is cut off");
        }
    }

    void gzippedIdxIsReadAndChecked() {
        const Scratch scratch;
        const auto gzipped = [&](const std::string& bytes) {
            gzFile file = gzopen((scratch / "a.gz").c_str(), "wb");
            gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
            gzclose(file);
            return readFile(scratch / "a.gz", 1000);
        };
        const auto problem = [&](const std::string& bytes) {
            return errorOf([&] { readArray(scratch.write("b.gz", bytes)); });
        };
        std::string packed = gzipped("\0\0\x0B\2\0\0\0\1\0\0\0\2\1\0\xFF\xFE"s);
        QVERIFY(readArray(scratch / "a.gz").toTensor() == (Tensor{{1, 2}, {256, -2}}));
        VERIFY_CONTAINS(problem(packed.substr(0, packed.size() - 3)), "is cut off");
        packed[packed.size() - 6] ^= 1;
        VERIFY_CONTAINS(problem(packed), "is damaged");
        VERIFY_CONTAINS(problem(gzipped("\0\0\x08\2\x7F\0\0\0\0\x7F\0\0"s)), "of memory");
    }

    void archivesGiveTheirArrays() {
        const Scratch scratch;
        const std::string member = npyBytes("|u1", "(3,)", "xyz");
        zip_t* archive = zip_open((scratch / "a.npz").c_str(), ZIP_CREATE, nullptr);
        for (const auto& [name, method] :
             {std::pair{"packed.npy", ZIP_CM_DEFLATE}, {"plain.npy", ZIP_CM_STORE}}) {
            const auto index = zip_file_add(
                archive, name, zip_source_buffer(archive, member.data(), member.size(), 0), 0);
            zip_set_file_compression(archive, static_cast<zip_uint64_t>(index), method, 0);
        }
        zip_close(archive);
        QCOMPARE(npzKeys(scratch / "a.npz"), Names({"packed", "plain"}));
        QCOMPARE(readArray(*openNpzArray(scratch / "a.npz", "packed")).at(2), float{'z'});
        VERIFY_CONTAINS(errorOf([&] { openNpzArray(scratch / "a.npz", "plane"); }),
                        "did you mean \"plain\"");

        std::string bytes = readFile(scratch / "a.npz", 1000);
        bytes[bytes.rfind("xyz")] = 'w';
        VERIFY_CONTAINS(
            errorOf([&] { readArray(*openNpzArray(scratch.write("b.npz", bytes), "plain")); }),
            "array \"plain\": is damaged");
        VERIFY_CONTAINS(errorOf([&] { npzKeys(scratch.write("c.npz", bytes.substr(0, 150))); }),
                        "cut off");
    }

    void safetensorsReadBack() {
        const Scratch scratch;
        TensorFile contents{{{"b", {{2}, {1, -0.0F}}}, {"a", {{}, {3}}}, {"none", {{0, 2}, {}}}},
                            {{"note", "é\n"}}};
        const std::string sum = contents.metadata["sum"] =
            checksumOf({streamsOf(contents.tensors), contents.metadata}, "sum");
        writeSafetensors(scratch / "w", contents);
        TensorFile read = readSafetensors(scratch / "w");
        QVERIFY(read.tensors == contents.tensors);
        QVERIFY(read.metadata == contents.metadata);
        QCOMPARE(checksumOf({streamsOf(read.tensors), read.metadata}, "sum"), sum);
        read.tensors["b"].values[1] = 0;
        QVERIFY(checksumOf({streamsOf(read.tensors), read.metadata}, "sum") != sum);
    }

    void safetensorsOfOtherTypesBecomeFloats() {
        const TensorFile read = tensorsIn(
            R"({"h":{"dtype":"F16","shape":[1],"data_offsets":[2,4]},
                "b":{"dtype":"BF16","shape":[1],"data_offsets":[0,2]},
                "n":{"dtype":"I64","shape":[],"data_offsets":[4,12]}})",
            bytesOf<std::uint16_t>({0xBFC0, 0x3800}) + bytesOf<std::int64_t>({-7}));
        QVERIFY(read.tensors ==
                (TensorMap{{"b", {{1}, {-1.5}}}, {"h", {{1}, {0.5}}}, {"n", {{}, {-7}}}}));
    }

    void badSafetensorsAreNamed() {
        const auto problem = [](const std::string& entry, const std::string& numbers) {
            return errorOf([&] { tensorsIn(R"({"w":{"dtype":"U8",)" + entry + "}}", numbers); });
        };
        VERIFY_CONTAINS(problem(R"("shape":[2],"data_offsets":[0,2])", "a"), "is cut off");
        VERIFY_CONTAINS(problem(R"("shape":[2],"data_offsets":[1,3])", "abc"), "starts at byte 1");
        VERIFY_CONTAINS(problem(R"("shape":[3],"data_offsets":[0,2])", "ab"),
                        "tensor \"w\": its shape [3]");
        VERIFY_CONTAINS(problem(R"("shape":[-2],"data_offsets":[0,2])", "ab"), "\"shape\" must be");
        VERIFY_CONTAINS(problem(R"("shape":)" + std::string(100000, '['), ""), "not a JSON object");
    }
};

QTEST_APPLESS_MAIN(ArrayFormatsTest)
#include "array_formats_test.moc"
