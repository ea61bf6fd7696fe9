#include "app/arguments.h"

#include "app/console.h"
#include "app/subcommands.h"
#include "core/base/value.h"
#include "core/base/version.h"
#include "core/experiment/overrides.h"
#include "core/record/best_step.h"
#include "core/session/trial/trial.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <cfloat>
#include <filesystem>
#include <set>

namespace thaw::app {

namespace {

constexpr const char* kFigureGroup = "For a figure";

/// A number as a Value whose errors name the option. Text that is no number stays text.
Value optionValue(const std::string& option, const std::string& text) {
    Value value = numberOrText(text);
    value.locate(nullptr, 0, option);
    return value;
}

/// Declares the options of one form of the command line.
class Form {
public:
    Form(CLI::App& parser, Arguments& arguments) : m_parser(parser), m_arguments(arguments) {}

    Form subcommand(const std::string& name, const std::string& help,
                    int (*run)(const Arguments&)) const {
        CLI::App* parser = m_parser.add_subcommand(name, help);
        parser->group("Commands")->footer("")->callback([&arguments = m_arguments, run] {
            arguments.run = run;
        });
        return {*parser, m_arguments};
    }

    CLI::Option* text(const std::string& name, const std::string& what, std::string& target,
                      const std::string& help) const {
        const auto store = [&target, name](const std::string& word) {
            if (word.empty()) {
                fail({}, "{} is empty", name);
            }
            target = word;
        };
        return option(name, what, store, help);
    }

    CLI::Option* subject(const std::string& what, const std::string& help) const {
        return text(what, "", m_arguments.subject, help)->required();
    }

    /// An option that may be given many times, with one word each time.
    CLI::Option* list(const std::string& name, const std::string& what, Names& target,
                      const std::string& help) const {
        return m_parser.add_option(name, target, help)->type_name(what)->allow_extra_args(false);
    }

    template <typename Target>
    CLI::Option* whole(const std::string& name, Target& target, std::int64_t least,
                       std::int64_t most, const std::string& help) const {
        const auto store = [=, &target](const std::string& word) {
            target = optionValue(name, word).asInteger(least, most);
        };
        return option(name, "N", store, help);
    }

    CLI::Option* step(const std::string& help) const {
        const auto store = [&arguments = m_arguments](const std::string& word) {
            const Value value = optionValue("--step", word);
            arguments.bestStep = word == "best";
            if (value.isNumber()) {
                arguments.step = value.asInteger(0);
            } else if (!arguments.bestStep) {
                value.reject("a whole number or \"best\"");
            }
        };
        return option("--step", "N|best", store, help);
    }

    void real(const std::string& name, const std::string& what, std::optional<double>& target,
              double least, double most, const std::string& help) const {
        const auto store = [=, &target](const std::string& word) {
            target = optionValue(name, word).asNumber(least, most);
        };
        option(name, what, store, help);
    }

    void choice(const std::string& name, std::string& target, const Names& choices,
                const std::string& help) const {
        const auto store = [=, &target](const std::string& word) {
            target = optionValue(name, word).asChoice(choices);
        };
        option(name, "NAME", store, fmt::format("{}: {}", help, fmt::join(choices, ", ")));
    }

    void flag(const std::string& name, bool& target, const std::string& help) const {
        m_parser.add_flag(name, target, help);
    }

    /// The options that follow are listed under this heading.
    void beginGroup(const std::string& heading) const {
        m_parser.option_defaults()->group(heading);
    }

    void cpu() const {
        whole("--threads", m_arguments.cpu.threads, 1, kMostThreads,
              "Threads to compute with (default: all cores)");
        choice("--kernels", m_arguments.cpu.kernels, {"avx512", "avx2", "baseline"},
               "The instruction set (default: the run's, or the fastest)");
    }

    void overrides() const {
        list("--set", "KEY=VALUE", m_arguments.overrides,
             "Change a key of the experiment, such as optimizer.learning_rate=0.01");
    }

    /// The options of all that may train a stored run.
    void storedRun() const {
        list("--data", "FIELD=PATH", m_arguments.dataPaths, "Where a field's data has moved to");
        cpu();
    }

    void quiet() const { flag("-q,--quiet", m_arguments.quiet, "Print only warnings and errors"); }

private:
    CLI::Option* option(const std::string& name, const std::string& what,
                        const std::function<void(const std::string&)>& store,
                        const std::string& help) const {
        return m_parser.add_option_function<std::string>(name, store, help)->type_name(what);
    }

    CLI::App& m_parser;
    Arguments& m_arguments;
};

void declareTraining(const Form& top, Arguments& a) {
    const std::string outHelp = "The new run's folder, which must be missing or empty";
    const Form train = top.subcommand("train", "Train an experiment into a new run", runTrain);
    train.subject("EXPERIMENT", "An experiment file");
    train.text("--out", "RUN", a.out, outHelp)->required();
    train.whole("--steps", a.steps, 0, Value::kMost, "The steps to train, in place of the file's");
    train.overrides();
    train.cpu();
    train.quiet();

    const Form resume = top.subcommand("resume", "Go on training a run", runResume);
    resume.subject("RUN", "A run's folder, or with --out a checkpoint file");
    resume.whole("--steps", a.steps, 0, Value::kMost, "The step to end at, from the run's start");
    resume.text("--out", "RUN", a.out, "For a checkpoint file: the folder of its new run");
    resume.storedRun();
    resume.quiet();

    const Form replay =
        top.subcommand("replay", "Run a run's experiment and journal again", runReplay);
    replay.subject("RUN", "A run's folder");
    replay.text("--out", "RUN2", a.out, outHelp)->required();
    replay.storedRun();
    replay.quiet();

    const Form branch =
        top.subcommand("branch", "Make a new run that shares a run's first steps", runBranch);
    branch.subject("RUN", "A run's folder");
    branch.step("The steps to share")->required();
    branch.text("--out", "RUN2", a.out, outHelp)->required();
    branch.storedRun();
    branch.quiet();

    const Form trial =
        top.subcommand("trial", "Measure what commands would do, on short branches", runTrial);
    trial.subject("RUN", "A run's folder, or a checkpoint file");
    trial.text("--out", "FOLDER", a.out, "For summary.csv. A trial that was stopped goes on there")
        ->required();
    trial.whole("--steps", a.steps, 1, 1'000'000'000'000, "The length of each branch")->required();
    trial.step("The step to start from (default: the last)");
    trial.whole("--seeds", a.seeds, 1, kMostTrialSeeds, "Branches for each candidate (default: 3)");
    trial.list("--try", "COMMAND", a.candidates,
               "A candidate, such as 'unfreeze = [\"A\"]' (default: each frozen part)");
    trial.whole(
        "--shortlist", a.shortlist, 1, 1'000'000,
        fmt::format("Of more frozen parts, a probe picks so many (default: {})", kShortlistLength));
    trial.storedRun();
    trial.quiet();

    const Form send = top.subcommand("send", "Steer the process that is training a run", runSend);
    send.subject("RUN", "A run's folder");
    send.text("COMMAND", "", a.request,
              "As in the schedule, such as 'freeze = [\"A\"]'; or pause, continue or save")
        ->required();
    send.quiet();

    const Form status =
        top.subcommand("status", "Show a run's step, latest figures and what trains", runStatus);
    status.subject("RUN", "A run's folder, whether or not it is being trained");
    status.flag("--json", a.json, "One line of JSON, for other programs");
}

void declareExport(const Form& top, Arguments& a) {
    const Form form = top.subcommand(
        "export", "Write a run's figure, metrics, weights, checkpoint, model or experiment",
        runExport);
    form.subject("RUN", "A run's folder, or a checkpoint file");
    form.text("--to", "FILE", a.to,
              ".png, .svg or .pdf (a figure), .csv (the metrics), .safetensors (the weights), "
              ".onnx (the model) or .toml (the experiment as steered)")
        ->required();
    form.text("--output", "LAYER", a.output,
              "The layer that an ONNX model gives (default: the last)");
    form.step("As the run was at this step");
    form.flag("--checkpoint", a.checkpoint, "A whole checkpoint in place of the weights");
    form.storedRun();
    form.quiet();
    form.beginGroup(kFigureGroup);
    form.choice("--plot", a.plot, {"losses", "gradients", "timeline", "all"}, "What to draw");
    form.list("--with", "RUN2", a.overlays, "Another run to draw in the figure");
    form.real("--width", "MM", a.widthMm, 40, 2000, "The figure's width in millimetres");
    form.real("--height", "MM", a.heightMm, 25, 2000, "The figure's height in millimetres");
    form.whole("--dpi", a.dpi, 30, 2400, "The dots an inch of a .png figure (default: 300)");
    form.real("--smoothing", "X", a.smoothing, 0, 0.999, "The curves' smoothing, from 0 (none)");
    form.list("--curve", "COLUMN", a.curves,
              "Draw only these, such as loss/error or 'validation/*'");
    form.text("--title", "TEXT", a.title, "A line above the plots");
    form.whole("--from-step", a.firstStep, 0, Value::kMost,
               "Where the steps begin; --step ends them");
    form.real("--y-min", "X", a.low, -FLT_MAX, FLT_MAX, "The lower limit of the first plot");
    form.real("--y-max", "X", a.high, -FLT_MAX, FLT_MAX, "Its upper limit");
    form.flag("--relative", a.relative, "Gradient norms over the norms of their weights");
    form.flag("--mean", a.meanOfSeeds, "Runs that differ only by seed as a mean in a band");
}

void declareTools(const Form& top, Arguments& a) {
    const Form check = top.subcommand(
        "check", "Show an experiment's shapes, and which loss reaches which variable", runCheck);
    check.subject("EXPERIMENT", "An experiment file");
    check.overrides();
    check.cpu();

    declareExport(top, a);

    const Form import =
        top.subcommand("import", "Turn an ONNX model into an experiment and weights", runImport);
    import.subject("MODEL", "An .onnx file");
    import.text("--to", "FOLDER", a.to, "Where experiment.toml and weights.safetensors go")
        ->required();
    import.whole("--size", a.freeSize, 1, 1 << 24,
                 "For the lengths that the file leaves free (default: 32, or 224 in images)");
    import.quiet();

    const Form predict = top.subcommand("predict", "Run a model on new inputs", runPredict);
    predict.subject("SOURCE", "An experiment file, a run's folder or a checkpoint file");
    predict.list("--input", "FIELD=FILE", a.inputs, "The examples of a field");
    predict.text("--output", "LAYER", a.output, "The layer to write (default: the last)");
    predict
        .text("--to", "FILE", a.to,
              ".npy, .csv or .safetensors, or a folder for images, masks or sound")
        ->required();
    predict.step("With a run's weights at this step");
    predict.storedRun();
    predict.quiet();

    const Form evaluate = top.subcommand(
        "evaluate", "Judge a run's model on its validation examples, or on others", runEvaluate);
    evaluate.subject("RUN", "A run's folder, or a checkpoint file");
    evaluate.list("--input", "FIELD=FILE", a.inputs, "The examples of a field, such as a test set");
    evaluate.text("--to", "FILE", a.to, "A .csv file for the results")->required();
    evaluate.text("--confusion", "FILE", a.confusion, "A .csv file for the confusion matrix");
    evaluate.step("With the run's weights at this step");
    evaluate.storedRun();
    evaluate.quiet();

    const Form examples =
        top.subcommand("examples", "List the built-in examples, or write them out", runExamples);
    examples.list("NAME", "", a.examples, "Those to print or write")->allow_extra_args();
    examples.text("--to", "FOLDER", a.to, "Write the files of those named, or of all, here");
}

/// A first word that names no file was probably meant as a command.
void refuseUnknownCommand(const CLI::App& parser, const std::string& word) {
    Names commands;
    for (const CLI::App* command : parser.get_subcommands({})) {
        commands.push_back(command->get_name());
    }
    std::error_code ignored;
    if (!word.starts_with('-') && word.find_first_of("./") == std::string::npos &&
        std::ranges::count(commands, word) == 0 && !std::filesystem::exists(word, ignored)) {
        fail({}, "\"{}\" is neither a command nor a file{}", word, didYouMean(word, commands));
    }
}

/// Before CLI11 looks, which would sooner report the option that a misspelt one leaves missing.
void refuseMisusedOptions(const CLI::App& form, const Names& words) {
    Names known;
    for (const CLI::Option* option : form.get_options()) {
        for (const std::string& name : option->get_lnames()) {
            known.push_back("--" + name);
        }
    }
    std::set<const CLI::Option*> given;
    for (auto word = words.begin(); word != words.end() && *word != "--"; ++word) {
        if (!word->starts_with('-') || word->size() == 1) {
            continue;
        }
        const std::string name = word->substr(0, word->find('='));
        const CLI::Option* option = form.get_option_no_throw(name);
        if (option == nullptr) {
            // A letter by itself is likelier the start of an option than a slip in one.
            const auto begun = std::ranges::find_if(
                known, [&](const std::string& each) { return each.starts_with("-" + name); });
            fail({}, "unknown option {}{}", name,
                 didYouMean(begun != known.end() ? *begun : name, known));
        }
        if (option->get_items_expected_max() == 0) {
            continue;
        }
        if (name == *word) {
            ++word;
            if (word == words.end() || std::ranges::count(known, *word) > 0) {
                fail({}, "{} needs a value: {} {}", name, name, option->get_type_name());
            }
        }
        if (!given.insert(option).second && option->get_items_expected_max() == 1) {
            fail({}, "{} is given twice", name);
        }
    }
}

/// The words after the program's name, with "help COMMAND" and "version" spelt as options.
Names wordsTyped(int count, char** words) {
    Names typed(words + 1, words + std::max(count, 1));
    std::error_code ignored;
    if (!typed.empty() && (typed[0] == "help" || typed[0] == "version") &&
        !std::filesystem::exists(typed[0], ignored)) {
        typed.push_back("--" + typed[0]);
        typed.erase(typed.begin());
    }
    return typed;
}

/// "--input a=1 b=2" as two options. Left to CLI11, it would also swallow a run that follows.
Names withEachInputNamed(Names words) {
    for (std::size_t i = 0; i < words.size(); ++i) {
        const std::size_t next = words[i] == "--input" ? i + 2 : i + 1;
        if (words[i].starts_with("--input") && next < words.size() &&
            !words[next].starts_with('-') && words[next].find('=') != std::string::npos) {
            words.insert(words.begin() + static_cast<std::ptrdiff_t>(next), "--input");
        }
    }
    return words;
}

} // namespace

Arguments parseArguments(int count, char** words) {
    Arguments arguments{.run = runWindow};
    CLI::App parser("Thaw: steer a neural network while it trains. Without a command, it opens "
                    "the window.",
                    "thaw");
    parser.get_formatter()->column_width(26);
    parser.get_formatter()->label("SUBCOMMAND", "COMMAND");
    parser.get_formatter()->label("REQUIRED", "(required)");
    parser.require_subcommand(0, 1);
    const Form top(parser, arguments);
    declareTraining(top, arguments);
    declareTools(top, arguments);
    parser.footer("\"thaw COMMAND --help\" lists a command's options.\nExit status: 0 success, "
                  "1 a failed run or a finding of check, 2 bad input or usage.");

    const Names rest = withEachInputNamed(wordsTyped(count, words));
    const auto chosen = parser.get_subcommands(
        [&](const CLI::App* command) { return !rest.empty() && command->get_name() == rest[0]; });
    bool version = false;
    if (chosen.empty()) {
        top.text("FILE", "", arguments.subject, "An experiment, run, checkpoint or ONNX model");
        top.text("--out", "RUN", arguments.out, "The new run's folder (default: a per-user one)");
        top.flag("--start", arguments.start, "Begin training at once");
        top.cpu();
        top.flag("--version", version, "Print the version and the kernels in use");
    }
    if (!rest.empty()) {
        refuseUnknownCommand(parser, rest[0]);
    }
    refuseMisusedOptions(chosen.empty() ? parser : *chosen[0], rest);
    try {
        parser.parse(Names(rest.rbegin(), rest.rend()));
    } catch (const CLI::Success&) {
        print(parser.help());
        return {};
    } catch (const CLI::ParseError& error) {
        fail({}, "{}; see \"thaw {}--help\"", error.what(),
             chosen.empty() ? "" : chosen[0]->get_name() + " ");
    }

    for (const CLI::Option* option : (chosen.empty() ? &parser : chosen[0])->get_options()) {
        if (option->get_group() == kFigureGroup && option->count() > 0) {
            arguments.figureOptions.push_back(option->get_name());
        }
    }
    const std::string& kernels = arguments.cpu.kernels;
    if (!kernels.empty() && std::ranges::count(availableKernels(), kernels) == 0) {
        fail({}, "this processor cannot run the {} kernels, only {}", kernels,
             listNames(availableKernels()));
    }
    if (arguments.bestStep) {
        arguments.step = requireBestStep(arguments.subject).step;
    }
    if (version) {
        say("thaw {}\nkernels: {}", thaw::version(), kernels.empty() ? defaultKernels() : kernels);
        return {};
    }
    return arguments;
}

} // namespace thaw::app
