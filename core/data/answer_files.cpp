#include "core/data/answer_files.h"

#include "core/base/files.h"
#include "core/formats/sound.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace thaw {

namespace {

namespace fs = std::filesystem;

/// As in the training masks or, if they had palettes, as in the usual one of PASCAL VOC.
std::array<std::uint8_t, 3> colourOfClass(const Answers& answers, unsigned number) {
    std::uint32_t colour = 0;
    for (unsigned bit = 0; bit < 8; ++bit) {
        colour |= (number >> bit & 1U) << (23 - 8 * (bit % 3) - bit / 3);
    }
    if (number < answers.levels.size()) {
        constexpr double kGreyStep = 0x010101;
        const double level = answers.levels[number];
        colour = static_cast<std::uint32_t>(
            level == std::floor(level) ? level : std::round(level / kGreyStep) * kGreyStep);
    }
    return {static_cast<std::uint8_t>(colour >> 16), static_cast<std::uint8_t>(colour >> 8),
            static_cast<std::uint8_t>(colour)};
}

} // namespace

bool namesAnswerFolder(const fs::path& path) {
    return !path.has_extension();
}

Image pictureOfAnswer(const Answers& answers, Index example) {
    const bool mask = answers.form == Answers::Form::Masks;
    const Shape own = exampleShape(answers.picture);
    const bool resized = mask && !answers.sizes.begin()[example].empty();
    const Shape& size = resized ? answers.sizes.begin()[example] : own;
    Image image{size[0], size[1], mask ? 3 : answers.picture[0]};
    const Index pixels = elementCount(own);
    for (Index at = 0; at < elementCount(size); ++at) {
        // The nearest pixel, as when masks are read.
        const Index pixel = (2 * (at / size[1]) + 1) * own[0] / (2 * size[0]) * own[1] +
                            (2 * (at % size[1]) + 1) * own[1] / (2 * size[1]);
        if (mask) {
            const Index classes = answers.probabilities.shape.back();
            const float* shares =
                answers.probabilities.data() + (example * pixels + pixel) * classes;
            const auto best =
                static_cast<std::uint8_t>(std::max_element(shares, shares + classes) - shares);
            image.indices.push_back(best);
            std::ranges::copy(colourOfClass(answers, best), std::back_inserter(image.pixels));
        }
        for (Index channel = 0; channel < image.channels && !mask; ++channel) {
            const float level =
                answers.numbers.data()[(example * image.channels + channel) * pixels + pixel];
            image.pixels.push_back(static_cast<std::uint8_t>(
                std::lrint(std::fmin(std::fmax(level * 255 / answers.white, 0.0F), 255.0F))));
        }
    }
    return image;
}

void writeAnswerFiles(const fs::path& folder, const Answers& answers, Readers readers) {
    if (answers.form == Answers::Form::Numbers || answers.examples.empty()) {
        fail({folder.string()},
             "expected a name that ends in .npy, .csv or .safetensors; a folder "
             "takes the answers of a model whose target is images, masks or sound");
    }
    if (std::error_code absent;
        exists(folder, absent) && !(is_directory(folder, absent) && is_empty(folder, absent))) {
        fail({folder.string()}, "is there already; name a folder that is missing or empty");
    }
    makeFolders(folder);
    permissions(folder, ~readers & Readers::all, fs::perm_options::remove);
    const bool sound = answers.form == Answers::Form::Sound;
    const Index count = std::ssize(answers.examples);
    const Index each = answers.numbers.size() / count;
    std::set<fs::path> written;
    for (Index first = 0, end = 0; first < count; first = end) {
        const std::string& name = answers.examples.begin()[first];
        do {
            ++end;
        } while (sound && end < count && answers.examples.begin()[end] == name);
        const char* ending = sound ? ".wav" : ".png";
        fs::path file = (folder / name).replace_extension(ending);
        // Such as of a.jpg and a.png.
        while (!written.insert(file).second) {
            file += ending;
        }
        makeFolders(file.parent_path());
        if (sound) {
            const double clips =
                std::min(answers.lengths.begin()[first], static_cast<double>(end - first));
            writeWav(file,
                     {answers.numbers.data() + first * each,
                      static_cast<std::size_t>(std::llround(clips * static_cast<double>(each)))},
                     answers.sampleRate);
        } else {
            writePng(file, pictureOfAnswer(answers, first));
        }
    }
}

} // namespace thaw
