#include "core/steer/direction.h"

#include "core/base/names.h"

#include <algorithm>
#include <cctype>
#include <span>

namespace thaw {

namespace {

// A star stands for any letters, so that "MeanIoU" and "rougeL" are known too.
// clang-format off
constexpr std::string_view kLowerWords[]{
    "*loss", "*losses", "*error", "*errors", "err", "*perplexity", "ppl", "mse", "rmse", "mae",
    "mape", "smape", "msle", "rmsle", "nll", "bce", "ce", "xent", "*crossentropy", "kl", "kld",
    "*divergence", "logcosh", "*hinge", "huber", "wer", "cer", "eer", "ece", "brier", "fid",
    "lpips", "bpc", "bpb", "hausdorff"};
constexpr std::string_view kHigherWords[]{
    "*accuracy", "acc", "*f1", "*f1score", "fscore", "fbeta*", "*auc", "*auroc", "auprc", "aucpr",
    "dice*", "*iou", "jaccard*", "*precision", "*recall", "sensitivity", "specificity", "map", "ap",
    "*bleu", "rouge*", "meteor", "chrf", "cider", "psnr", "*ssim", "*sdr", "*sdri", "*snr", "*snri",
    "pesq", "stoi", "r2", "r2score", "mcc", "matthews*", "*kappa", "pearson*", "spearman*", "ndcg",
    "mrr", "em", "exactmatch", "top1", "top3", "top5", "reward"};
// clang-format on

/// In lower case. Each also stands joined to the one before, and without the digits at its end.
Names spellingsIn(std::string_view name) {
    Names words(1);
    for (const unsigned char letter : name) {
        if (std::isalnum(letter) != 0) {
            words.back() += static_cast<char>(std::tolower(letter));
        } else if (!words.back().empty()) {
            words.emplace_back();
        }
    }
    Names spellings;
    for (std::size_t i = 0; i < words.size(); ++i) {
        if (i > 0 && (words[i - 1] == "cross" || words[i - 1] == "exact")) {
            spellings.push_back(words[i - 1] + words[i]);
        }
        spellings.push_back(words[i].substr(0, words[i].find_last_not_of("0123456789") + 1));
        spellings.push_back(words[i]);
    }
    return spellings;
}

bool spellsAny(const Names& spellings, std::span<const std::string_view> known) {
    return std::ranges::any_of(spellings, [&](const std::string& word) {
        return std::ranges::any_of(known, [&](std::string_view one) { return selects(one, word); });
    });
}

} // namespace

std::optional<bool> higherIsBetter(std::string_view name) {
    constexpr std::string_view kNegations[]{"neg", "negative", "minus"};
    const Names spellings = spellingsIn(name);
    if (spellsAny(spellings, kNegations)) {
        return spellings.back() == "likelihood" ? std::optional(false) : std::nullopt;
    }
    // "dice_loss" is a loss, but "error_head_accuracy" is the accuracy of a head.
    if (spellsAny(spellings, kLowerWords)) {
        return spellings.back().ends_with("accuracy");
    }
    return spellsAny(spellings, kHigherWords) ? std::optional(true) : std::nullopt;
}

} // namespace thaw
