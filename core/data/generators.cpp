#include "core/data/sources.h"
#include "core/data/voice.h"
#include "core/experiment/keys.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

// Stored runs replay only while these generators keep their numbers.

namespace thaw {

namespace {

constexpr double kFullTurn = 2 * std::numbers::pi;
constexpr double kLargestGenerated = 1e30;
constexpr Index kMostGenerated = Index{1} << 40;

struct Recipe {
    const Value& keys;
    const SourceContext& context;
    Index count;

    double number(std::string_view key, double fallback, double least, double most) const {
        const Value* given = keys.find(key);
        return given != nullptr ? given->asNumber(least, most) : fallback;
    }

    Index whole(std::string_view key, Index fallback, Index most) const {
        const Value* given = keys.find(key);
        return given != nullptr ? given->asInteger(1, most) : fallback;
    }

    /// Calls `fill(example, numbers)` for each example.
    template <typename Fill>
    Source examples(const Shape& shape, Fill fill) const {
        Source source{Array::zeros(withBatch(count, shape), Array::Storage::Float, keys.place())};
        const Index size = elementCount(shape);
        const Index reportEvery = std::max<Index>(100'000 / size, 1);
        for (Index i = 0; i < count; ++i) {
            if (i % reportEvery == 0) {
                context.progress.report("Generating data",
                                        static_cast<double>(i) / static_cast<double>(count));
            }
            fill(i,
                 std::span(source.array.floats.data() + i * size, static_cast<std::size_t>(size)));
        }
        return source;
    }

    /// Examples of the field's `shape`, of which each number is `draw(random, index)`.
    template <typename Draw>
    Source numbers(Draw draw) const {
        const Value* given = keys.find("shape");
        const Shape shape = given != nullptr ? given->asIntegers(1, kMostGenerated) : Shape();
        std::uint64_t index = 0;
        return examples(shape, [&](Index /*example*/, std::span<float> out) {
            std::ranges::generate(out, [&] { return draw(context.random, index++); });
        });
    }

    /// Points in the plane. `curve(class, along)` gives them before noise: both arguments run
    /// from 0 up to 1.
    template <typename Curve>
    Source points(Index usualClasses, double usualNoise, Curve curve) const {
        const Index classes = whole("classes", usualClasses, 1000);
        const double noise = number("noise", usualNoise, 0, kLargestGenerated);
        ExampleLabels labels;
        Source source = examples({2}, [&](Index example, std::span<float> out) {
            const Random random = context.random.derive(static_cast<std::uint64_t>(example));
            const auto label = static_cast<double>(example % classes);
            const std::complex<double> point =
                curve(label / static_cast<double>(classes), double{random.uniform(0)});
            out[0] = static_cast<float>(point.real() + noise * random.normal(1));
            out[1] = static_cast<float>(point.imag() + noise * random.normal(2));
            labels.values.push_back(static_cast<float>(label));
        });
        for (Index label = 0; label < classes; ++label) {
            labels.names.push_back(std::to_string(label));
            labels.places.push_back(keys.place());
        }
        source.labels = std::move(labels);
        return source;
    }
};

Source generateNormal(const Recipe& recipe) {
    return recipe.numbers([](const Random& random, std::uint64_t i) { return random.normal(i); });
}

Source generateUniform(const Recipe& recipe) {
    const double low = recipe.number("low", 0, -kLargestGenerated, kLargestGenerated);
    const double high = recipe.number("high", 1, -kLargestGenerated, kLargestGenerated);
    if (high < low) {
        fail(recipe.keys.place(), R"("high" is {}, which is below "low", {})", high, low);
    }
    return recipe.numbers([&](const Random& random, std::uint64_t i) {
        return static_cast<float>(low + (high - low) * random.uniform(i));
    });
}

Source generateClasses(const Recipe& recipe) {
    const auto classes = static_cast<std::uint64_t>(recipe.whole("classes", 2, kLargestExactIndex));
    Source source = recipe.numbers([&](const Random& random, std::uint64_t i) {
        return static_cast<float>(random.below(i, classes));
    });
    source.kind = FieldInfo::Kind::Classes;
    return source;
}

Source generateSpirals(const Recipe& recipe) {
    const double turns = recipe.number("turns", 1, -100, 100);
    return recipe.points(3, 0.03, [&](double arm, double along) {
        // The root spreads the points evenly along an arm, which is longer further out.
        const double radius = std::sqrt(0.01 + 0.99 * along);
        return std::polar(radius, kFullTurn * (arm + turns * radius));
    });
}

Source generateRings(const Recipe& recipe) {
    const auto classes = static_cast<double>(recipe.whole("classes", 2, 1000));
    return recipe.points(2, 0.05, [&](double ring, double along) {
        return std::polar(ring + 1 / classes, kFullTurn * along);
    });
}

Source generateBlobs(const Recipe& recipe) {
    return recipe.points(
        4, 0.1, [](double blob, double /*along*/) { return std::polar(1.0, kFullTurn * blob); });
}

Source generateVoice(const Recipe& recipe) {
    const double pitch = recipe.number("pitch", 120, 50, 1000);
    Source source = recipe.examples(
        {recipe.whole("samples", 4000, kMostGenerated)}, [&](Index clip, std::span<float> out) {
            synthesizeVoice(out, pitch,
                            recipe.context.random.derive(static_cast<std::uint64_t>(clip)));
        });
    source.kind = FieldInfo::Kind::Sound;
    source.sampleRate = kVoiceSampleRate;
    return source;
}

struct Generator {
    std::string name;
    Source (*make)(const Recipe&);
};

const std::vector<Generator>& allGenerators() {
    static const std::vector<Generator> kAll{
        {"normal", generateNormal},   {"uniform", generateUniform}, {"classes", generateClasses},
        {"spirals", generateSpirals}, {"rings", generateRings},     {"blobs", generateBlobs},
        {"voice", generateVoice}};
    return kAll;
}

const Generator& generatorNamed(const Value& name) {
    Names names;
    std::ranges::transform(allGenerators(), std::back_inserter(names), &Generator::name);
    return *std::ranges::find(allGenerators(), name.asChoice(names), &Generator::name);
}

} // namespace

const std::string& generatorName(const Value& name) {
    return generatorNamed(name).name;
}

Source generate(const Value& keys, const SourceContext& context) {
    const Generator& generator = generatorNamed(keys.at("generate"));
    Recipe recipe{keys, context, 0};
    recipe.count = recipe.whole("count", 1000, kMostGenerated);
    Source source = generator.make(recipe);
    source.recipe = fmt::format("{} {}", generator.name, context.random.bits(0));
    for (const std::string& key : experimentKeys("field", {generator.name})) {
        if (const Value* given = keys.find(key)) {
            source.recipe += fmt::format(" {}={}", key, given->asNumber());
        }
    }
    return source;
}

} // namespace thaw
